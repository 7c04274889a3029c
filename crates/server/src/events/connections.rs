//! Connections: the credentials of API destinations.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use shiwake_config::HttpSettings;

use super::catalog::Catalog;
use super::credentials::AuthParameters;
use super::table::Row;
use super::{Listing, Named, destinations, new_id, part, revise};
use crate::Server;
use crate::wire::{ApiError, Epoch, Result, check};

#[derive(Clone, Default, Deserialize, Serialize)]
pub(super) struct Connection {
    pub(super) arn: String,
    description: Option<String>,
    kms_key: Option<String>,
    kind: String,
    /// `None` once it is deauthorized.
    parameters: Option<AuthParameters>,
    created: Epoch,
    modified: Epoch,
    authorized: Epoch,
}

impl Row for Connection {
    const TABLE: &str = "events.connections.1";
    const KIND: &str = "Connection";
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub(super) struct Request {
    name: Option<String>,
    description: Option<String>,
    kms_key_identifier: Option<String>,
    authorization_type: Option<String>,
    auth_parameters: Option<AuthParameters>,
    invocation_connectivity_parameters: Option<Value>,
}

impl Connection {
    pub(super) fn credentials(&self) -> Option<shiwake_config::Connection> {
        self.parameters.as_ref()?.credentials(&self.kind).ok()
    }

    fn state(&self) -> &'static str {
        if self.parameters.is_some() { "AUTHORIZED" } else { "DEAUTHORIZED" }
    }

    fn revise(&mut self, server: &Server, request: Request) -> Result<()> {
        let kinds = ["BASIC", "OAUTH_CLIENT_CREDENTIALS", "API_KEY"];
        check::one_of("authorizationType", request.authorization_type.as_deref(), &kinds)?;
        check::length("description", request.description.as_deref(), 0..=512)?;
        check::length("kmsKeyIdentifier", request.kms_key_identifier.as_deref(), 0..=2048)?;
        if request.invocation_connectivity_parameters.is_some() {
            return Err(ApiError::invalid("InvocationConnectivityParameters are not supported."));
        }
        revise(&mut self.description, request.description);
        revise(&mut self.kms_key, request.kms_key_identifier);
        self.kind = request.authorization_type.unwrap_or_else(|| self.kind.clone());
        self.modified = Epoch(server.now());
        if let Some(new) = request.auth_parameters {
            self.parameters =
                Some(new.over(self.parameters.take().unwrap_or_default(), &self.kind));
            self.authorized = self.modified;
        }
        let Some(parameters) = &self.parameters else { return Ok(()) };
        let connection = Some(parameters.credentials(&self.kind)?);
        // Nothing is called: any public URL would do to have the rest checked.
        server.targets.check_url(
            "https://connection.invalid",
            HttpSettings { connection, ..Default::default() },
        )
    }

    fn describe(&self, name: &str) -> Value {
        json!({
            "Name": name,
            "ConnectionArn": self.arn,
            "ConnectionState": self.state(),
            "AuthorizationType": self.kind,
            "AuthParameters": self.parameters.clone().map(AuthParameters::without_secrets),
            "Description": self.description,
            "KmsKeyIdentifier": self.kms_key,
            "CreationTime": self.created,
            "LastModifiedTime": self.modified,
            "LastAuthorizedTime": self.authorized,
        })
    }

    fn status(&self) -> Value {
        let times = ["CreationTime", "LastModifiedTime", "LastAuthorizedTime"];
        part(self.describe(""), &[&times[..], &["ConnectionArn", "ConnectionState"]].concat())
    }
}

impl Catalog {
    pub(super) fn connection_at(&self, arn: &str) -> Option<&Connection> {
        self.connections.rows.get(arn.rsplit('/').nth(1)?).filter(|found| found.arn == arn)
    }
}

pub(super) fn create(server: &Server, mut request: Request) -> Result<Value> {
    let name = check::required_name("name", request.name.take(), 64)?;
    check::required("authorizationType", request.authorization_type.as_ref())?;
    check::required("authParameters", request.auth_parameters.as_ref())?;
    let arn = server.arn("events", format_args!("connection/{name}/{}", new_id()));
    let mut connection = Connection { arn, created: Epoch(server.now()), ..Connection::default() };
    connection.revise(server, request)?;
    let (reply, connections) =
        (connection.status(), &mut server.events.catalog.write().connections);
    connections.check_is_free(&name)?;
    connections.put(server, &name, connection)?;
    Ok(reply)
}

fn change(
    server: &Server,
    name: Option<String>,
    change: impl FnOnce(&mut Connection) -> Result<()>,
) -> Result<Value> {
    let name = check::required("name", name)?;
    let mut catalog = server.events.catalog.write();
    let mut connection = catalog.connections.get(&name)?.clone();
    change(&mut connection)?;
    let (reply, arn) = (connection.status(), connection.arn.clone());
    catalog.connections.put(server, &name, connection)?;
    destinations::follow_connection(server, &catalog, &arn).map(|()| reply)
}

pub(super) fn update(server: &Server, mut request: Request) -> Result<Value> {
    change(server, request.name.take(), |connection| connection.revise(server, request))
}

pub(super) fn deauthorize(server: &Server, request: Named) -> Result<Value> {
    change(server, request.name, |connection| {
        (connection.parameters, connection.modified) = (None, Epoch(server.now()));
        Ok(())
    })
}

pub(super) fn delete(server: &Server, request: Named) -> Result<Value> {
    let name = check::required("name", request.name)?;
    let mut catalog = server.events.catalog.write();
    let connection = catalog.connections.get(&name)?.clone();
    catalog.connections.delete(server, &name)?;
    destinations::follow_connection(server, &catalog, &connection.arn)?;
    let mut reply = connection.status();
    reply["ConnectionState"] = "DELETING".into();
    Ok(reply)
}

pub(super) fn describe(server: &Server, request: Named) -> Result<Value> {
    let name = check::required("name", request.name)?;
    Ok(server.events.catalog.read().connections.get(&name)?.describe(&name))
}

pub(super) fn list(server: &Server, request: Listing) -> Result<Value> {
    let connections = &server.events.catalog.read().connections.rows;
    request.reply("Connections", connections, |name, connection| {
        let mut listed = connection.status();
        (listed["Name"], listed["AuthorizationType"]) = (json!(name), json!(connection.kind));
        request.selects(connection.state(), &connection.arn).then_some(listed)
    })
}
