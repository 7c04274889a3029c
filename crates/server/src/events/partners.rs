//! Partners' event sources. The server is both the partner and its customer.

use jiff::SignedDuration;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use shiwake_config::BusKind;

use super::catalog::{Catalog, Owner};
use super::table::Row;
use super::{Listing, Named, done, part};
use crate::Server;
use crate::wire::{ApiError, Code, Epoch, Result, check};

/// A source that is pending for this long is removed.
const PENDING_FOR: SignedDuration = SignedDuration::from_hours(14 * 24);

#[derive(Clone, Deserialize, Serialize)]
pub(super) struct Source {
    account: String,
    created: Epoch,
    state: State,
}

#[derive(Clone, Copy, PartialEq, Deserialize, Serialize)]
enum State {
    Pending { expires: Epoch },
    Active,
    Deleted,
}

impl Row for Source {
    const TABLE: &str = "events.sources.1";
    const KIND: &str = "Event source";
}

impl State {
    fn pending(server: &Server) -> Self {
        let now = server.now();
        Self::Pending { expires: Epoch(now.checked_add(PENDING_FOR).unwrap_or(now)) }
    }
}

impl Source {
    fn describe(&self, server: &Server, name: &str) -> Value {
        let (state, expires) = match self.state {
            State::Pending { expires } => ("PENDING", Some(expires)),
            State::Active => ("ACTIVE", None),
            State::Deleted => ("DELETED", None),
        };
        json!({
            "Name": name,
            "Arn": arn(server, name),
            "CreatedBy": name.match_indices('/').nth(1).map(|(end, _)| &name[..end]),
            "CreationTime": self.created,
            "ExpirationTime": expires,
            "State": state,
        })
    }
}

/// It has no account.
fn arn(server: &Server, name: &str) -> String {
    format!("arn:aws:events:{}::event-source/{name}", server.router.region())
}

fn wrong_state(message: String) -> ApiError {
    ApiError::new(Code::Other("InvalidStateException"), message)
}

pub(super) fn check_account(member: &str, account: &str) -> Result<()> {
    if account.len() == 12 && account.bytes().all(|byte| byte.is_ascii_digit()) {
        return Ok(());
    }
    Err(check::failed(member, account, r"must satisfy regular expression pattern: \d{12}"))
}

/// Whether events pass from a source to its bus. A bus from a file needs no source.
pub(super) fn check_is_active(server: &Server, name: &str) -> Result<()> {
    let catalog = server.events.catalog.read();
    let is_from_file = catalog.buses.rows.get(name).is_some_and(|bus| bus.owner == Owner::Files);
    if is_from_file && BusKind::of(name) == Some(BusKind::Partner) {
        return Ok(());
    }
    match catalog.sources.get(name)?.state {
        State::Active => Ok(()),
        _ => Err(wrong_state(format!("Event source {name} is not active."))),
    }
}

pub(super) fn set_active(
    server: &Server,
    catalog: &mut Catalog,
    name: &str,
    active: bool,
) -> Result<()> {
    let source = catalog.sources.get(name)?.clone();
    let state = match source.state {
        State::Deleted => {
            return Err(wrong_state(format!("Event source {name} has been deleted.")));
        }
        _ if active => State::Active,
        State::Active => State::pending(server),
        pending => pending,
    };
    Ok(catalog.sources.put(server, name, Source { state, ..source })?)
}

/// For when a bus is deleted.
pub(super) fn release(server: &Server, catalog: &mut Catalog, name: &str) -> Result<()> {
    match catalog.sources.rows.get(name).map(|source| source.state) {
        Some(State::Deleted) => Ok(catalog.sources.delete(server, name)?),
        Some(_) => set_active(server, catalog, name, false),
        None => Ok(()),
    }
}

pub(super) fn expire(server: &Server) -> Result<()> {
    let now = Epoch(server.now());
    let has_expired =
        |source: &Source| matches!(source.state, State::Pending { expires } if expires <= now);
    let expired = |catalog: &Catalog| {
        let found = catalog.sources.rows.iter().filter(|(_, source)| has_expired(source));
        Vec::from_iter(found.map(|(name, _)| name.clone()))
    };
    if !expired(&server.events.catalog.read()).is_empty() {
        let mut catalog = server.events.catalog.write();
        expired(&catalog).iter().try_for_each(|name| catalog.sources.delete(server, name))?;
    }
    Ok(())
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub(super) struct Request {
    name: Option<String>,
    account: Option<String>,
}

pub(super) fn create(server: &Server, request: Request) -> Result<Value> {
    let name = check::required("name", request.name)?;
    let account = check::required("account", request.account)?;
    check_account("account", &account)?;
    if BusKind::of(&name) != Some(BusKind::Partner) {
        let constraint =
            r"must satisfy regular expression pattern: aws\.partner(/[\.\-_A-Za-z0-9]+){2,}";
        return Err(check::failed("name", name, constraint));
    }
    let sources = &mut server.events.catalog.write().sources;
    if sources.rows.get(&name).is_some_and(|source| source.state != State::Deleted) {
        sources.check_is_free(&name)?;
    }
    let source = Source { account, created: Epoch(server.now()), state: State::pending(server) };
    sources.put(server, &name, source)?;
    Ok(json!({"EventSourceArn": arn(server, &name)}))
}

pub(super) fn delete(server: &Server, request: Request) -> Result<Value> {
    let name = check::required("name", request.name)?;
    let account = check::required("account", request.account)?;
    let Catalog { sources, buses, .. } = &mut *server.events.catalog.write();
    match sources.rows.get(&name).filter(|source| source.account == account).cloned() {
        Some(source) if buses.rows.contains_key(&name) => {
            sources.put(server, &name, Source { state: State::Deleted, ..source })?;
        }
        Some(_) => sources.delete(server, &name)?,
        None => {}
    }
    done()
}

pub(super) fn activate(server: &Server, request: Named) -> Result<Value> {
    let name = check::required("name", request.name)?;
    let mut catalog = server.events.catalog.write();
    catalog.sources.get(&name)?;
    if !catalog.buses.rows.contains_key(&name) {
        return Err(wrong_state(format!("Event source {name} has no event bus.")));
    }
    set_active(server, &mut catalog, &name, true).and(done())
}

pub(super) fn deactivate(server: &Server, request: Named) -> Result<Value> {
    let name = check::required("name", request.name)?;
    set_active(server, &mut server.events.catalog.write(), &name, false).and(done())
}

pub(super) fn describe(server: &Server, request: Named) -> Result<Value> {
    let name = check::required("name", request.name)?;
    Ok(server.events.catalog.read().sources.get(&name)?.describe(server, &name))
}

pub(super) fn list(server: &Server, request: Listing) -> Result<Value> {
    let sources = &server.events.catalog.read().sources.rows;
    request.reply("EventSources", sources, |name, source| Some(source.describe(server, name)))
}

pub(super) fn describe_for_partner(server: &Server, request: Named) -> Result<Value> {
    Ok(part(describe(server, request)?, &["Name", "Arn"]))
}

pub(super) fn list_for_partner(server: &Server, request: Listing) -> Result<Value> {
    check::required("namePrefix", request.name_prefix.as_ref())?;
    let sources = &server.events.catalog.read().sources.rows;
    request.reply("PartnerEventSources", sources, |name, source| {
        (source.state != State::Deleted).then(|| json!({"Name": name, "Arn": arn(server, name)}))
    })
}

pub(super) fn list_accounts(server: &Server, request: Listing) -> Result<Value> {
    let name = check::required("eventSourceName", request.parent.as_deref())?;
    request.page()?;
    let catalog = server.events.catalog.read();
    let source = catalog.sources.get(name)?;
    let mut account =
        part(source.describe(server, name), &["CreationTime", "ExpirationTime", "State"]);
    account["Account"] = json!(source.account);
    Ok(json!({"PartnerEventSourceAccounts": [account]}))
}
