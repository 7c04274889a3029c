//! A connection's `AuthParameters`: merged on update, turned into settings, and shown without secrets.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use shiwake_config::{ApiKey, BasicAuth, Connection, OAuth, Secret};

use crate::wire::{ApiError, Result, check};

#[derive(Clone, Default, Deserialize, Serialize)]
#[serde(rename_all = "PascalCase")]
pub(super) struct AuthParameters {
    basic_auth_parameters: Option<Basic>,
    api_key_auth_parameters: Option<Key>,
    o_auth_parameters: Option<Grant>,
    invocation_http_parameters: Option<HttpParameters>,
    connectivity_parameters: Option<serde_json::Value>,
}

#[derive(Clone, Default, Deserialize, Serialize)]
#[serde(rename_all = "PascalCase")]
struct Basic {
    username: Option<String>,
    password: Option<String>,
}

#[derive(Clone, Default, Deserialize, Serialize)]
#[serde(rename_all = "PascalCase")]
struct Key {
    api_key_name: Option<String>,
    api_key_value: Option<String>,
}

#[derive(Clone, Default, Deserialize, Serialize)]
#[serde(rename_all = "PascalCase")]
struct Grant {
    client_parameters: Option<Client>,
    authorization_endpoint: Option<String>,
    http_method: Option<String>,
    o_auth_http_parameters: Option<HttpParameters>,
}

#[derive(Clone, Default, Deserialize, Serialize)]
#[serde(rename_all = "PascalCase")]
struct Client {
    #[serde(rename = "ClientID")]
    id: Option<String>,
    client_secret: Option<String>,
}

#[derive(Clone, Default, Deserialize, Serialize)]
#[serde(rename_all = "PascalCase")]
struct HttpParameters {
    header_parameters: Option<Vec<Parameter>>,
    query_string_parameters: Option<Vec<Parameter>>,
    body_parameters: Option<Vec<Parameter>>,
}

#[derive(Clone, Deserialize, Serialize)]
#[serde(rename_all = "PascalCase")]
struct Parameter {
    key: Option<String>,
    value: Option<String>,
    is_value_secret: Option<bool>,
}

/// A refusal never quotes it.
fn secret(member: &str, value: Option<String>) -> Result<Secret> {
    let member = format!("authParameters.{member}");
    let value = check::required(&member, value)?;
    check::count(&member, value.chars().count(), 1..=512).map(|()| Secret::new(value))
}

impl HttpParameters {
    fn lists(&mut self) -> [&mut Option<Vec<Parameter>>; 3] {
        [&mut self.header_parameters, &mut self.query_string_parameters, &mut self.body_parameters]
    }

    /// Headers, query and body.
    fn maps(mut self) -> Result<[BTreeMap<String, Secret>; 3]> {
        let mut maps = <[BTreeMap<_, _>; 3]>::default();
        for (map, list) in maps.iter_mut().zip(self.lists()) {
            let list = list.take().unwrap_or_default();
            check::count("authParameters.httpParameters", list.len(), 0..=100)?;
            for Parameter { key, value, .. } in list {
                let key = check::required("authParameters.httpParameters.key", key)?;
                map.insert(key, Secret::new(value.unwrap_or_default()));
            }
        }
        Ok(maps)
    }

    fn hide_secrets(&mut self) {
        for parameter in self.lists().into_iter().flatten().flatten() {
            if *parameter.is_value_secret.get_or_insert(false) {
                parameter.value = None;
            }
        }
    }
}

impl AuthParameters {
    /// These, with what they leave out taken from `old`. Only the section for `kind` is kept.
    pub(super) fn over(self, old: Self, kind: &str) -> Self {
        fn both<T: Default>(new: Option<T>, old: Option<T>) -> (T, T) {
            (new.unwrap_or_default(), old.unwrap_or_default())
        }
        let mut merged = Self {
            invocation_http_parameters: self
                .invocation_http_parameters
                .or(old.invocation_http_parameters),
            connectivity_parameters: self.connectivity_parameters,
            ..Self::default()
        };
        if kind == "BASIC" {
            let (new, old) = both(self.basic_auth_parameters, old.basic_auth_parameters);
            let (username, password) =
                (new.username.or(old.username), new.password.or(old.password));
            merged.basic_auth_parameters = Some(Basic { username, password });
        } else if kind == "API_KEY" {
            let (new, old) = both(self.api_key_auth_parameters, old.api_key_auth_parameters);
            merged.api_key_auth_parameters = Some(Key {
                api_key_name: new.api_key_name.or(old.api_key_name),
                api_key_value: new.api_key_value.or(old.api_key_value),
            });
        } else {
            let (new, old) = both(self.o_auth_parameters, old.o_auth_parameters);
            let (client, old_client) = both(new.client_parameters, old.client_parameters);
            merged.o_auth_parameters = Some(Grant {
                client_parameters: Some(Client {
                    id: client.id.or(old_client.id),
                    client_secret: client.client_secret.or(old_client.client_secret),
                }),
                authorization_endpoint: new.authorization_endpoint.or(old.authorization_endpoint),
                http_method: new.http_method.or(old.http_method),
                o_auth_http_parameters: new.o_auth_http_parameters.or(old.o_auth_http_parameters),
            });
        }
        merged
    }

    pub(super) fn credentials(&self, kind: &str) -> Result<Connection> {
        if self.connectivity_parameters.is_some() {
            return Err(ApiError::invalid("ConnectivityParameters are not supported."));
        }
        let all = self.clone();
        let [headers, query, body] = all.invocation_http_parameters.unwrap_or_default().maps()?;
        let mut connection = Connection { headers, query, body, ..Connection::default() };
        if kind == "BASIC" {
            let Basic { username, password } = all.basic_auth_parameters.unwrap_or_default();
            connection.basic = Some(BasicAuth {
                username: secret("basicAuthParameters.username", username)?,
                password: secret("basicAuthParameters.password", password)?,
            });
        } else if kind == "API_KEY" {
            let Key { api_key_name, api_key_value } =
                all.api_key_auth_parameters.unwrap_or_default();
            connection.api_key = Some(ApiKey {
                name: secret("apiKeyAuthParameters.apiKeyName", api_key_name)?.expose().into(),
                value: secret("apiKeyAuthParameters.apiKeyValue", api_key_value)?,
            });
        } else {
            connection.oauth = Some(all.o_auth_parameters.unwrap_or_default().settings()?);
        }
        Ok(connection)
    }

    pub(super) fn without_secrets(mut self) -> Self {
        self.basic_auth_parameters.iter_mut().for_each(|basic| basic.password = None);
        self.api_key_auth_parameters.iter_mut().for_each(|key| key.api_key_value = None);
        self.invocation_http_parameters.iter_mut().for_each(HttpParameters::hide_secrets);
        if let Some(grant) = &mut self.o_auth_parameters {
            grant.client_parameters.iter_mut().for_each(|client| client.client_secret = None);
            grant.o_auth_http_parameters.iter_mut().for_each(HttpParameters::hide_secrets);
        }
        self
    }
}

impl Grant {
    fn settings(self) -> Result<OAuth> {
        let at = |member| format!("authParameters.oAuthParameters.{member}");
        let Client { id, client_secret } = self.client_parameters.unwrap_or_default();
        let [headers, query, body] = self.o_auth_http_parameters.unwrap_or_default().maps()?;
        check::one_of(at("httpMethod"), self.http_method.as_deref(), &["GET", "POST", "PUT"])?;
        Ok(OAuth {
            endpoint: check::required(at("authorizationEndpoint"), self.authorization_endpoint)?,
            client_id: secret("oAuthParameters.clientParameters.clientID", id)?,
            client_secret: secret("oAuthParameters.clientParameters.clientSecret", client_secret)?,
            credentials_in_body: false,
            method: Some(check::required(at("httpMethod"), self.http_method)?),
            headers,
            query,
            body,
        })
    }
}
