//! One kind of error, and how each API spells it.

use std::fmt::Display;
use std::io;

use axum::http::{HeaderValue, Request, StatusCode};
use axum::response::{IntoResponse, Response};
use shiwake_config::ArnParts;

use super::Json;

pub(crate) type Result<T, E = ApiError> = std::result::Result<T, E>;

/// A message quotes the request, so it is cut off here.
const MAX_MESSAGE_BYTES: usize = 2048;

/// Whose conventions a reply follows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Api {
    Events,
    Scheduler,
    Pipes,
    /// Bulk ingest, metrics and the like.
    Own,
}

impl Api {
    pub(crate) fn of<B>(request: &Request<B>) -> Self {
        let path = request.uri().path();
        let tagged = path.strip_prefix("/tags/");
        if path == "/" {
            Self::Events
        } else if path.starts_with("/v1/pipes") || tagged.is_some_and(is_pipe) {
            Self::Pipes
        } else if path.starts_with("/schedule") || tagged.is_some() {
            Self::Scheduler
        } else {
            Self::Own
        }
    }

    /// Its name in signatures.
    pub(crate) fn service(self) -> &'static str {
        match self {
            Self::Events | Self::Own => "events",
            Self::Scheduler => "scheduler",
            Self::Pipes => "pipes",
        }
    }
}

fn is_pipe(encoded_arn: &str) -> bool {
    let decoded = form_urlencoded::parse(encoded_arn.as_bytes()).next();
    decoded.is_some_and(|(arn, _)| ArnParts::of(&arn).is_some_and(|arn| arn.service == "pipes"))
}

/// What went wrong, in no API's words yet.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Code {
    Validation,
    NotFound,
    /// It exists already, or is in the wrong state.
    Conflict,
    LimitExceeded,
    Throttling,
    Internal,
    Serialization,
    UnknownOperation,
    TooLarge,
    Timeout,
    Unavailable,
    /// The `Host` or `Origin` is not allowed.
    Forbidden,
    /// The credentials are not, under this name.
    Unauthenticated(&'static str),
    /// A client's error under this name.
    Other(&'static str),
}

impl Code {
    pub(crate) fn spelt(self, api: Api) -> (&'static str, StatusCode) {
        let is_rest = matches!(api, Api::Scheduler | Api::Pipes);
        let (name, status) = match self {
            Self::Validation => ("ValidationException", 400),
            Self::NotFound if api == Api::Pipes => ("NotFoundException", 404),
            Self::NotFound => ("ResourceNotFoundException", 404),
            Self::Conflict if is_rest => ("ConflictException", 409),
            Self::Conflict => ("ResourceAlreadyExistsException", 409),
            Self::LimitExceeded if is_rest => ("ServiceQuotaExceededException", 402),
            Self::LimitExceeded => ("LimitExceededException", 400),
            Self::Throttling => ("ThrottlingException", 429),
            Self::Internal if api == Api::Scheduler => ("InternalServerException", 500),
            Self::Internal => ("InternalException", 500),
            Self::Serialization => ("SerializationException", 400),
            Self::UnknownOperation => ("UnknownOperationException", 400),
            Self::TooLarge => ("RequestEntityTooLargeException", 413),
            Self::Timeout => ("RequestTimeoutException", 408),
            Self::Unavailable => ("ServiceUnavailableException", 503),
            Self::Forbidden => ("AccessDeniedException", 403),
            Self::Unauthenticated(name) => (name, 403),
            Self::Other(name) => (name, 400),
        };
        let is_of_http = matches!(self, Self::TooLarge | Self::Timeout | Self::Forbidden);
        let status = if api == Api::Events && status < 500 && !is_of_http { 400 } else { status };
        (name, StatusCode::from_u16(status).expect("each has three digits"))
    }
}

/// A refusal. A handler returns it as it is, and the door spells it for the API that was called.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub(crate) struct ApiError {
    pub(crate) code: Code,
    pub(crate) message: String,
}

impl ApiError {
    pub(crate) fn new(code: Code, message: impl Display) -> Self {
        let mut message = message.to_string();
        if message.len() > MAX_MESSAGE_BYTES {
            let head = message.floor_char_boundary(MAX_MESSAGE_BYTES / 2);
            let tail = message.ceil_char_boundary(message.len() - MAX_MESSAGE_BYTES / 2);
            message.replace_range(head..tail, "…");
        }
        Self { code, message }
    }

    pub(crate) fn invalid(message: impl Display) -> Self {
        Self::new(Code::Validation, message)
    }

    pub(crate) fn not_found(message: impl Display) -> Self {
        Self::new(Code::NotFound, message)
    }

    pub(crate) fn conflict(message: impl Display) -> Self {
        Self::new(Code::Conflict, message)
    }

    /// Logs the cause, which is the operator's business.
    pub(crate) fn internal(cause: impl Display) -> Self {
        tracing::error!(%cause, "a request failed");
        Self::new(Code::Internal, "The request failed. The server's log has the cause.")
    }

    pub(crate) fn reply(self, api: Api) -> Response {
        let (name, status) = self.code.spelt(api);
        let body = match api {
            Api::Events | Api::Own => serde_json::json!({"__type": name, "message": self.message}),
            Api::Scheduler => serde_json::json!({"Message": self.message}),
            Api::Pipes => serde_json::json!({"message": self.message}),
        };
        (status, [("x-amzn-errortype", HeaderValue::from_static(name))], Json(body)).into_response()
    }
}

impl IntoResponse for ApiError {
    fn into_response(self) -> Response {
        let mut response = StatusCode::INTERNAL_SERVER_ERROR.into_response();
        response.extensions_mut().insert(self);
        response
    }
}

impl From<io::Error> for ApiError {
    fn from(error: io::Error) -> Self {
        Self::internal(error)
    }
}

impl From<shiwake_bus::Error> for ApiError {
    fn from(error: shiwake_bus::Error) -> Self {
        use shiwake_bus::Error;
        match error {
            Error::Bus(shiwake_config::Cause::UnknownBus { name, .. }) => {
                Self::not_found(format!("Event bus {name} does not exist."))
            }
            Error::Rules(_) | Error::Bus(_) => Self::invalid(error),
            Error::Full { .. } => Self::new(Code::Throttling, format!("Rate exceeded: {error}.")),
            Error::Closed => Self::new(Code::Unavailable, "The server is stopping."),
            _ => Self::internal(error),
        }
    }
}
