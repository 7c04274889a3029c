//! API destinations: a URL, a method, a rate and a connection.

use std::num::NonZeroU32;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use shiwake_config::HttpSettings;

use super::catalog::Catalog;
use super::connections::Connection;
use super::table::Row;
use super::{Listing, Named, done, new_id, part, revise};
use crate::Server;
use crate::targets::ApiDestination;
use crate::wire::{ApiError, Epoch, Result, check};

const DEFAULT_RATE: u32 = 300;
const METHODS: [&str; 7] = ["POST", "GET", "HEAD", "OPTIONS", "PUT", "PATCH", "DELETE"];

#[derive(Clone, Default, Deserialize, Serialize)]
pub(super) struct Destination {
    arn: String,
    description: Option<String>,
    connection_arn: String,
    url: String,
    method: String,
    rate: u32,
    created: Epoch,
    modified: Epoch,
}

impl Row for Destination {
    const TABLE: &str = "events.destinations.1";
    const KIND: &str = "API destination";
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub(super) struct Request {
    name: Option<String>,
    description: Option<String>,
    connection_arn: Option<String>,
    invocation_endpoint: Option<String>,
    http_method: Option<String>,
    invocation_rate_limit_per_second: Option<i64>,
}

impl Destination {
    fn credentials(&self, catalog: &Catalog) -> Option<shiwake_config::Connection> {
        catalog.connection_at(&self.connection_arn).and_then(Connection::credentials)
    }

    fn describe(&self, catalog: &Catalog, name: &str) -> Value {
        json!({
            "Name": name,
            "ApiDestinationArn": self.arn,
            "ApiDestinationState": if self.credentials(catalog).is_some() { "ACTIVE" } else { "INACTIVE" },
            "Description": self.description,
            "ConnectionArn": self.connection_arn,
            "InvocationEndpoint": self.url,
            "HttpMethod": self.method,
            "InvocationRateLimitPerSecond": self.rate,
            "CreationTime": self.created,
            "LastModifiedTime": self.modified,
        })
    }

    /// Applies a request, stores the result and puts it to work.
    fn save(
        mut self,
        server: &Server,
        catalog: &mut Catalog,
        name: &str,
        request: Request,
    ) -> Result<Value> {
        let rate = request.invocation_rate_limit_per_second;
        check::range("invocationRateLimitPerSecond", rate, 1..=i32::MAX.into())?;
        check::length("description", request.description.as_deref(), 0..=512)?;
        check::one_of("httpMethod", request.http_method.as_deref(), &METHODS)?;
        if let Some(arn) = request.connection_arn {
            let missing = || ApiError::not_found(format!("Connection {arn} does not exist."));
            self.connection_arn = catalog.connection_at(&arn).ok_or_else(missing)?.arn.clone();
        }
        revise(&mut self.description, request.description);
        self.url = request.invocation_endpoint.unwrap_or(self.url);
        self.method = request.http_method.unwrap_or(self.method);
        self.rate = rate.map_or(self.rate, |rate| rate as u32);
        self.modified = Epoch(server.now());
        check::count("invocationEndpoint", self.url.len(), 1..=2048)?;
        server.targets.check_url(&self.url, HttpSettings::default())?;

        let members =
            ["ApiDestinationArn", "ApiDestinationState", "CreationTime", "LastModifiedTime"];
        let (reply, arn) = (part(self.describe(catalog, name), &members), self.arn.clone());
        catalog.destinations.put(server, name, self)?;
        publish(server, catalog, name);
        catalog.rebind(server, &[arn]).map(|()| reply)
    }
}

/// Lets targets use a destination as it is now.
pub(super) fn publish(server: &Server, catalog: &Catalog, name: &str) {
    let destination = &catalog.destinations.rows[name];
    let settings = ApiDestination {
        url: destination.url.clone(),
        method: destination.method.clone(),
        rate_limit: NonZeroU32::new(destination.rate),
        connection: destination.credentials(catalog),
    };
    server.targets.set_api_destination(&destination.arn, Some(settings));
}

/// Passes a connection's change on to its destinations and their rules.
pub(super) fn follow_connection(server: &Server, catalog: &Catalog, arn: &str) -> Result<()> {
    let mut changed = Vec::new();
    for (name, destination) in &catalog.destinations.rows {
        if destination.connection_arn == arn {
            publish(server, catalog, name);
            changed.push(destination.arn.clone());
        }
    }
    catalog.rebind(server, &changed)
}

pub(super) fn create(server: &Server, mut request: Request) -> Result<Value> {
    let name = check::required_name("name", request.name.take(), 64)?;
    check::required("connectionArn", request.connection_arn.as_ref())?;
    check::required("invocationEndpoint", request.invocation_endpoint.as_ref())?;
    check::required("httpMethod", request.http_method.as_ref())?;
    let mut catalog = server.events.catalog.write();
    catalog.destinations.check_is_free(&name)?;
    let arn = server.arn("events", format_args!("api-destination/{name}/{}", new_id()));
    let new =
        Destination { arn, rate: DEFAULT_RATE, created: Epoch(server.now()), ..Default::default() };
    new.save(server, &mut catalog, &name, request)
}

pub(super) fn update(server: &Server, mut request: Request) -> Result<Value> {
    let name = check::required("name", request.name.take())?;
    let mut catalog = server.events.catalog.write();
    catalog.destinations.get(&name)?.clone().save(server, &mut catalog, &name, request)
}

pub(super) fn delete(server: &Server, request: Named) -> Result<Value> {
    let name = check::required("name", request.name)?;
    let mut catalog = server.events.catalog.write();
    let arn = catalog.destinations.get(&name)?.arn.clone();
    catalog.destinations.delete(server, &name)?;
    server.targets.set_api_destination(&arn, None);
    catalog.rebind(server, &[arn]).and(done())
}

pub(super) fn describe(server: &Server, request: Named) -> Result<Value> {
    let name = check::required("name", request.name)?;
    let catalog = server.events.catalog.read();
    Ok(catalog.destinations.get(&name)?.describe(&catalog, &name))
}

pub(super) fn list(server: &Server, request: Listing) -> Result<Value> {
    let catalog = server.events.catalog.read();
    request.reply("ApiDestinations", &catalog.destinations.rows, |name, destination| {
        request
            .selects("", &destination.connection_arn)
            .then(|| destination.describe(&catalog, name))
    })
}
