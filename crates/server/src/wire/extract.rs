//! Reading requests and writing replies. axum's own extractors would refuse in no API's words.

use axum::body::Bytes;
use axum::extract::{FromRequest, FromRequestParts, Path, Request};
use axum::http::HeaderValue;
use axum::http::header::CONTENT_TYPE;
use axum::http::request::Parts;
use axum::response::{IntoResponse, Response};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{ApiError, Code, Result};

/// A request's JSON. No body at all reads as `{}`.
pub(crate) struct Body<T>(pub(crate) T);

impl<S: Send + Sync, T: DeserializeOwned> FromRequest<S> for Body<T> {
    type Rejection = ApiError;

    async fn from_request(request: Request, state: &S) -> Result<Self> {
        let bytes = Bytes::from_request(request, state).await.map_err(ApiError::internal)?;
        parse(&bytes).map(Self)
    }
}

pub(crate) fn parse<T: DeserializeOwned>(body: &[u8]) -> Result<T> {
    let malformed = |cause: &dyn std::fmt::Display| ApiError::new(Code::Serialization, cause);
    let body = match body.trim_ascii_start() {
        [] => b"{}",
        [b'{', ..] => body,
        // serde would read an array as the members in order.
        _ => return Err(malformed(&"The body must be a JSON object.")),
    };
    let mut json = serde_json::Deserializer::from_slice(body);
    let value = serde_path_to_error::deserialize(&mut json).map_err(|error| malformed(&error))?;
    json.end().map(|()| value).map_err(|error| malformed(&error))
}

/// A reply's JSON. Members that are `None` need `skip_serializing_if`, or [`Json::without_nulls`].
pub(crate) struct Json<T>(pub(crate) T);

impl Json<serde_json::Value> {
    /// Leaves out each member that is `null`, at any depth.
    pub(crate) fn without_nulls(mut value: serde_json::Value) -> Self {
        fn prune(value: &mut serde_json::Value) {
            if let Some(members) = value.as_object_mut() {
                members.retain(|_, member| !member.is_null());
                members.values_mut().for_each(prune);
            } else if let Some(elements) = value.as_array_mut() {
                elements.iter_mut().for_each(prune);
            }
        }
        prune(&mut value);
        Self(value)
    }
}

impl<T: Serialize> IntoResponse for Json<T> {
    fn into_response(self) -> Response {
        let kind = [(CONTENT_TYPE, HeaderValue::from_static("application/json"))];
        serde_json::to_vec(&self.0)
            .map(|json| (kind, json))
            .map_err(ApiError::internal)
            .into_response()
    }
}

/// `{}`.
#[derive(Serialize)]
pub(crate) struct Empty {}

/// The one parameter in a route's path, decoded.
pub(crate) struct Name(pub(crate) String);

impl<S: Send + Sync> FromRequestParts<S> for Name {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self> {
        let Path(name) = Path::from_request_parts(parts, state).await.map_err(ApiError::invalid)?;
        Ok(Self(name))
    }
}

/// The parameters of a query string, which may repeat.
pub(crate) struct Query(Vec<(String, String)>);

impl<S: Send + Sync> FromRequestParts<S> for Query {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self> {
        let query = parts.uri.query().unwrap_or_default();
        Ok(Self(form_urlencoded::parse(query.as_bytes()).into_owned().collect()))
    }
}

impl Query {
    pub(crate) fn all(&self, name: &str) -> impl Iterator<Item = &str> {
        self.0.iter().filter(move |(key, _)| key == name).map(|(_, value)| &**value)
    }

    pub(crate) fn get(&self, name: &str) -> Option<&str> {
        self.all(name).next()
    }

    pub(crate) fn number<N: std::str::FromStr>(&self, name: &str) -> Result<Option<N>> {
        let wrong = |_| ApiError::invalid(format!("Parameter {name} must be a whole number."));
        self.get(name).map(|text| text.parse().map_err(wrong)).transpose()
    }
}
