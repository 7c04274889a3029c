//! The page's files, and what a browser may do with them.

use axum::Router;
use axum::http::HeaderValue;
use axum::http::header::{
    CACHE_CONTROL, CONTENT_SECURITY_POLICY, CONTENT_TYPE, REFERRER_POLICY, X_CONTENT_TYPE_OPTIONS,
};
use axum::response::{Redirect, Response};
use axum::routing::get;

use crate::Server;

/// With no Trusted Types policy allowed, the browser refuses to turn any string into markup.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
    connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
    require-trusted-types-for 'script'; trusted-types 'none'";

const SCRIPT: &str = "text/javascript; charset=utf-8";
const WITH_SLASH: &str = "/console/";

macro_rules! embed {
    ($name:literal, $kind:expr) => {
        (concat!("/console/", $name), $kind, include_str!(concat!("page/", $name)))
    };
}

/// Each with its path and its type.
const FILES: &[(&str, &str, &str)] = &[
    ("/console", "text/html; charset=utf-8", include_str!("page/index.html")),
    embed!("style.css", "text/css; charset=utf-8"),
    embed!("icon.svg", "image/svg+xml"),
    embed!("api.js", SCRIPT),
    embed!("dom.js", SCRIPT),
    embed!("event.js", SCRIPT),
    embed!("explanation.js", SCRIPT),
    embed!("json.js", SCRIPT),
    embed!("letters.js", SCRIPT),
    embed!("list.js", SCRIPT),
    embed!("main.js", SCRIPT),
    embed!("playground.js", SCRIPT),
    embed!("tail.js", SCRIPT),
];

/// Whether `path` is a file of the page. Those are the same on every server, and a browser must
/// have them before it can ask for a token.
pub(crate) fn is_page(path: &str) -> bool {
    path == WITH_SLASH || FILES.iter().any(|&(known, ..)| known == path)
}

pub(super) fn routes() -> Router<Server> {
    // Links are relative, so that a proxy may add a prefix.
    let routes = Router::new().route(WITH_SLASH, get(async || Redirect::to("../console")));
    FILES.iter().fold(routes, |routes, &(path, kind, text)| {
        routes.route(path, get(async move || ([(CONTENT_TYPE, kind)], text)))
    })
}

pub(super) async fn guard(mut response: Response) -> Response {
    let headers = [
        (CONTENT_SECURITY_POLICY, POLICY),
        (X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (REFERRER_POLICY, "same-origin"),
        (CACHE_CONTROL, "no-store"),
    ];
    let headers = headers.map(|(name, value)| (name, HeaderValue::from_static(value)));
    response.headers_mut().extend(headers);
    response
}
