//! Builds requests. A value from an event is encoded for its place, or the event is refused.

use std::collections::BTreeMap;

use bytes::Bytes;
use hyper::header::{AUTHORIZATION, CONTENT_TYPE, HOST, HeaderMap, HeaderValue, USER_AGENT};
use hyper::{Method, Uri};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use shiwake_config::{Connection, HttpSettings, Secret};
use shiwake_scanner::Scanner;
use url::{Position, Url};

use super::headers;
use super::pool::Request;
use crate::remote::SettingsError;
use crate::transform::json;
use crate::{ErrorCode, Failure, Message, Parameters};

/// All but RFC 3986's unreserved characters.
const ENCODED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// What all requests to one destination have in common.
pub(super) struct Blueprint {
    /// For a message with no parameters, but for its body.
    request: Request,
    /// With the connection's query, and without a user.
    url: Url,
    has_wildcards: bool,
    /// Replaces the target's own headers.
    headers: HeaderMap,
    connection: Connection,
}

impl Blueprint {
    pub(super) fn new(mut url: Url, settings: &HttpSettings) -> Result<Self, SettingsError> {
        let connection = settings.connection.clone().unwrap_or_default();
        let mut headers = headers::secrets("http.connection.headers", &connection.headers)?;
        let Connection { basic, api_key, oauth, .. } = &connection;
        let user = take_user(&mut url);
        let ways = [user.is_some(), basic.is_some(), api_key.is_some(), oauth.is_some()];
        if ways.into_iter().filter(|&is_given| is_given).count() > 1 {
            let cause = "give only one of basic, api_key, oauth and a user in the URL";
            return Err(SettingsError::new("http.connection", cause));
        }
        headers.extend(user.map(|user| (AUTHORIZATION, user)));
        if let Some(basic) = basic {
            let (user, password) = (basic.username.expose(), basic.password.expose());
            if user.contains(':') {
                let key = "http.connection.basic.username";
                return Err(SettingsError::new(key, "it cannot hold a colon"));
            }
            headers.insert(AUTHORIZATION, headers::basic(user.as_bytes(), password.as_bytes()));
        }
        if let Some(key) = api_key {
            headers.extend([headers::secret("http.connection.api_key", &key.name, &key.value)?]);
        }
        extend_query(&mut url, exposed(&connection.query));
        let method = parse_method("http.method", settings.method.as_deref())?;
        let mut request = bare_request("to", method, &url)?;
        let all = request.headers_mut();
        all.insert(CONTENT_TYPE, HeaderValue::from_static("application/json; charset=utf-8"));
        all.insert(USER_AGENT, HeaderValue::from_static("Amazon/EventBridge/ApiDestinations"));
        all.extend(headers.clone());
        Ok(Self { request, has_wildcards: url.path().contains('*'), url, headers, connection })
    }

    pub(super) fn fill(&self, message: &Message<'_>) -> Result<Request, Failure> {
        let refuse = |why| Failure::permanent(ErrorCode::InvalidParameter, why);
        let parameters = message.parameters();
        let mut request = self.request.clone();
        if self.has_wildcards || !parameters.query.is_empty() {
            *request.uri_mut() = self.uri(parameters).map_err(refuse)?;
        }
        for (name, value) in &parameters.headers {
            let (name, value) = headers::pair(name, value).map_err(refuse)?;
            if !self.headers.contains_key(&name) {
                request.headers_mut().insert(name, value);
            }
        }
        let body = with_members(message.payload(), &self.connection.body);
        *request.body_mut() = body.unwrap_or_else(|| message.shared_payload()).into();
        Ok(request)
    }

    fn uri(&self, parameters: &Parameters) -> Result<Uri, String> {
        let mut url = self.url.clone();
        if self.has_wildcards {
            let mut literals = self.url.path().split('*');
            let mut path = String::from_iter(literals.next());
            for (index, literal) in literals.enumerate() {
                // `/users/` is not the user with no name, but all of them.
                let value = parameters.path.get(index).filter(|value| !value.is_empty());
                let value = value
                    .ok_or_else(|| format!("the event has no value for http.path[{index}]"))?;
                path.extend(utf8_percent_encode(value, ENCODED));
                path += literal;
            }
            url.set_path(&path);
            // No encoding keeps a segment of dots from being resolved.
            if url.path() != path {
                return Err("a value of http.path is \".\" or \"..\"".into());
            }
        }
        let own = parameters.query.iter().map(|(name, value)| (&**name, &**value));
        extend_query(&mut url, own.filter(|(name, _)| !self.connection.query.contains_key(*name)));
        path_and_query(&url)
    }
}

/// A request with only its method, path, query and host.
pub(super) fn bare_request(key: &str, method: Method, url: &Url) -> Result<Request, SettingsError> {
    let uri = path_and_query(url).map_err(|why| SettingsError::new(key, why))?;
    let host = &url[Position::BeforeHost..Position::AfterPort];
    let request = hyper::Request::builder().method(method).uri(uri).header(HOST, host);
    request.body(Default::default()).map_err(|error| SettingsError::new(key, error))
}

fn path_and_query(url: &Url) -> Result<Uri, String> {
    let text = &url[Position::BeforePath..Position::AfterQuery];
    text.parse().map_err(|error| format!("not a usable URL: {error}"))
}

/// Checks the settings that are a slot's own. They are checked again as each event fills them in.
pub(in crate::remote) fn check_parameters(
    url: &str,
    settings: &HttpSettings,
) -> Result<(), SettingsError> {
    let wildcards =
        if url.contains('*') { parse_url("to", url)?.path().matches('*').count() } else { 0 };
    if wildcards != settings.path.len() {
        let cause = format_args!(
            "the URL's path has {wildcards} \"*\" to fill, and {} values are given; write a literal one as %2A",
            settings.path.len()
        );
        return Err(SettingsError::new("http.path", cause));
    }
    for (name, value) in &settings.headers {
        headers::pair(name, value).map_err(|why| SettingsError::new("http.headers", why))?;
    }
    Ok(())
}

pub(in crate::remote) fn parse_url(key: &str, text: &str) -> Result<Url, SettingsError> {
    let refuse = |why: &str| SettingsError::new(key, format_args!("not a usable URL: {why}"));
    let url = Url::parse(text).map_err(|error| refuse(&error.to_string()))?;
    if !matches!(url.scheme(), "http" | "https") {
        return Err(refuse("it must start with http:// or https://"));
    }
    if url.host_str().is_some_and(|host| host.contains('*')) {
        return Err(refuse("only its path can have a \"*\""));
    }
    Ok(url)
}

pub(super) fn parse_method(key: &str, name: Option<&str>) -> Result<Method, SettingsError> {
    const METHODS: [&str; 7] = ["POST", "PUT", "PATCH", "DELETE", "GET", "HEAD", "OPTIONS"];
    let name = name.unwrap_or("POST");
    let method = METHODS.into_iter().find(|method| method.eq_ignore_ascii_case(name));
    method.and_then(|method| method.parse().ok()).ok_or_else(|| {
        SettingsError::new(key, format_args!("expected {}, found {name:?}", METHODS.join(", ")))
    })
}

/// Moves a URL's user and password into an `Authorization`.
fn take_user(url: &mut Url) -> Option<HeaderValue> {
    if url.username().is_empty() && url.password().is_none() {
        return None;
    }
    let decode = |text| Vec::from_iter(percent_decode_str(text));
    let value = headers::basic(&decode(url.username()), &decode(url.password().unwrap_or("")));
    url.set_username("").and(url.set_password(None)).expect("an HTTP URL has a host");
    Some(value)
}

pub(super) fn exposed(secrets: &BTreeMap<String, Secret>) -> impl Iterator<Item = (&str, &str)> {
    secrets.iter().map(|(name, value)| (&**name, value.expose()))
}

pub(super) fn encode(text: &str) -> String {
    utf8_percent_encode(text, ENCODED).collect()
}

/// `a=1&b=2`. A space is `%20`, which means the same in a form and in a query.
pub(super) fn encode_pairs<'a>(pairs: impl IntoIterator<Item = (&'a str, &'a str)>) -> String {
    let pairs =
        pairs.into_iter().map(|(name, value)| format!("{}={}", encode(name), encode(value)));
    Vec::from_iter(pairs).join("&")
}

pub(super) fn extend_query<'a>(url: &mut Url, pairs: impl Iterator<Item = (&'a str, &'a str)>) {
    match (url.query(), encode_pairs(pairs)) {
        (_, added) if added.is_empty() => {}
        (None | Some(""), added) => url.set_query(Some(&added)),
        (Some(query), added) => url.set_query(Some(&format!("{query}&{added}"))),
    }
}

/// `payload` with `members` set, if there are any and it is an object.
fn with_members(payload: &[u8], members: &BTreeMap<String, Secret>) -> Option<Bytes> {
    if members.is_empty() {
        return None;
    }
    let mut scanner = Scanner::new();
    let document = scanner.scan(payload).ok()?;
    let mut object = json::Object::default();
    for (key, value) in document.root().members() {
        if !members.contains_key(&*key) {
            object.push(&key, value.raw());
        }
    }
    for (key, value) in exposed(members) {
        object.push(key, &json::string(value));
    }
    Some(object.finish().into())
}
