//! AWS Signature Version 4. A request is signed again with our copy of the key, and the two compared.

use std::collections::BTreeMap;
use std::time::Duration;

use aws_credential_types::Credentials;
use aws_sigv4::http_request::{SignableBody, SignableRequest, SigningSettings, sign};
use aws_sigv4::sign::v4::SigningParams;
use axum::http::header::AUTHORIZATION;
use axum::http::request::Parts;
use jiff::Timestamp;
use shiwake_config::Secret;
use subtle::ConstantTimeEq;

use super::headers::Authorization;
use crate::wire::{Api, ApiError, Code, Result};

const MAX_SKEW: Duration = Duration::from_mins(5);
/// These decide what a request means, so they must be signed if they are there.
const MUST_BE_SIGNED: [&str; 3] = ["host", "x-amz-date", "x-amz-target"];

/// A signature that has passed every check that needs no body.
pub(super) struct Signature<'a> {
    request: &'a Parts,
    credentials: Credentials,
    time: Timestamp,
    authorization: Authorization<'a>,
}

fn refusal(name: &'static str, message: impl std::fmt::Display) -> ApiError {
    ApiError::new(Code::Unauthenticated(name), message)
}

fn incomplete(message: impl std::fmt::Display) -> ApiError {
    refusal("IncompleteSignatureException", message)
}

fn invalid(message: impl std::fmt::Display) -> ApiError {
    refusal("InvalidSignatureException", message)
}

pub(super) fn unrecognized() -> ApiError {
    refusal("UnrecognizedClientException", "The security token included in the request is invalid.")
}

impl<'a> Signature<'a> {
    pub(super) fn read(
        request: &'a Parts,
        api: Api,
        keys: &BTreeMap<String, Secret>,
    ) -> Result<Self> {
        let header = |name: &str| request.headers.get(name)?.to_str().ok();
        let authorization = header(AUTHORIZATION.as_str()).ok_or_else(|| {
            refusal("MissingAuthenticationTokenException", "Missing Authentication Token")
        })?;
        let authorization = Authorization::parse(authorization).map_err(incomplete)?;
        let is_left_out =
            |name: &&str| request.headers.contains_key(*name) && !authorization.covers(name);
        if let Some(name) = MUST_BE_SIGNED.into_iter().find(is_left_out) {
            return Err(incomplete(format!("'{name}' must be a 'SignedHeader'.")));
        }
        let time = header("x-amz-date").and_then(|date| date.parse::<Timestamp>().ok());
        let time = time.ok_or_else(|| incomplete("X-Amz-Date must be like 20270106T090000Z."))?;

        let secret = keys.get(authorization.key_id).ok_or_else(unrecognized)?;
        if authorization.service != api.service() {
            let right = api.service();
            return Err(invalid(format!(
                "Credential should be scoped to correct service: '{right}'."
            )));
        }
        let now = Timestamp::now();
        if now.duration_since(time).unsigned_abs() > MAX_SKEW {
            let how = if time < now { "expired" } else { "not yet current" };
            return Err(invalid(format!(
                "Signature {how}: {time} is over 5 minutes from {now:.0}."
            )));
        }
        let credentials = Credentials::new(authorization.key_id, secret.expose(), None, None, "");
        Ok(Self { request, credentials, time, authorization })
    }

    pub(super) fn verify(self, body: &[u8]) -> Result<()> {
        let claimed = self.authorization.signature.as_bytes();
        match self.compute(body) {
            Some(computed) if computed.as_bytes().ct_eq(claimed).into() => Ok(()),
            _ => Err(invalid(
                "The request signature we calculated does not match the signature you provided.",
            )),
        }
    }

    fn compute(self, body: &[u8]) -> Option<String> {
        let Parts { method, uri, headers, .. } = self.request;
        let headers = headers.iter().filter(|(name, _)| self.authorization.covers(name.as_str()));
        let headers = headers.map(|(name, value)| Some((name.as_str(), value.to_str().ok()?)));
        let headers = headers.collect::<Option<Vec<_>>>()?.into_iter();
        let (uri, body) = (uri.path_and_query()?.as_str(), SignableBody::Bytes(body));
        let request = SignableRequest::new(method.as_str(), uri, headers, body).ok()?;

        let mut settings = SigningSettings::default();
        settings.excluded_headers = None;
        let identity = self.credentials.into();
        let parameters = SigningParams::builder().identity(&identity).settings(settings);
        let Authorization { region, service, .. } = self.authorization;
        let parameters = parameters.region(region).name(service).time(self.time.try_into().ok()?);
        Some(sign(request, &parameters.build().ok()?.into()).ok()?.signature().into())
    }
}
