//! Keeps web pages from driving the server through the user's browser.
//!
//! A page of another site gives itself away by `Origin`. One that has pointed its own name at us has
//! the right `Origin`, and gives itself away by `Host`.

use std::net::IpAddr;

use axum::http::HeaderMap;
use axum::http::header::{HOST, ORIGIN};

use super::headers::host_of;
use crate::wire::{ApiError, Code, Result};

pub(super) fn check(headers: &HeaderMap, allowed: &[String]) -> Result<()> {
    let text = |name| headers.get(name).map(|value| value.to_str().unwrap_or_default());
    let authority = text(HOST).unwrap_or_default();
    let host = host_of(authority);
    let is = |name: &str| host.eq_ignore_ascii_case(name);
    if !(host.parse::<IpAddr>().is_ok() || is("localhost") || allowed.iter().any(|name| is(name))) {
        let message = format!("The host {host:?} is not allowed. See --allow-host.");
        return Err(ApiError::new(Code::Forbidden, message));
    }
    let is_own = |origin: &str| {
        origin.split_once("://").is_some_and(|(_, origin)| origin.eq_ignore_ascii_case(authority))
    };
    if !text(ORIGIN).is_none_or(is_own) {
        return Err(ApiError::new(
            Code::Forbidden,
            "Pages of other origins cannot call this server.",
        ));
    }
    Ok(())
}
