//! All of EventBridge's resources, and putting the stored ones to work.

use std::collections::HashMap;

use shiwake_bus::RuleChange;
use shiwake_config::{Config, DEFAULT_BUS};

use super::archives::{self, Archive};
use super::buses::Bus;
use super::connections::Connection;
use super::destinations::{self, Destination};
use super::partners::Source;
use super::replays::Replay;
use super::rules::Rule;
use super::table::Table;
use crate::wire::{ApiError, Code, Result};
use crate::{Error, Server};

#[derive(Default)]
pub(super) struct Catalog {
    pub(super) buses: Table<Bus>,
    /// By [`Rule::key`].
    pub(super) rules: Table<Rule>,
    pub(super) connections: Table<Connection>,
    pub(super) destinations: Table<Destination>,
    pub(super) sources: Table<Source>,
    pub(super) archives: Table<Archive>,
    /// The events of each archive, by its name.
    pub(super) archived: HashMap<String, shiwake_bus::Archive>,
    pub(super) replays: Table<Replay>,
}

/// Where a bus or rule came from. Only the API's are stored, and can be changed through it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Owner {
    #[default]
    Api,
    Files,
    Archive,
    /// A bus that files no longer name. It stays for the rules that the API has put on it.
    Nobody,
}

impl Owner {
    pub(super) fn managed_by(self) -> Option<&'static str> {
        match self {
            Self::Api | Self::Nobody => None,
            Self::Files => Some("shiwake.files"),
            Self::Archive => Some("shiwake.archives"),
        }
    }

    pub(super) fn check_is_writable(self, kind: &str, name: &str) -> Result<()> {
        let how = match self {
            Self::Api | Self::Nobody => return Ok(()),
            Self::Files => "a file of the server. Change it there, and send the server SIGHUP",
            Self::Archive => "an archive. Use UpdateArchive or DeleteArchive",
        };
        let message = format!("{kind} {name} is managed by {how}.");
        Err(ApiError::new(Code::Other("ManagedRuleException"), message))
    }
}

impl Catalog {
    /// Makes new slots for the rules that have one of these targets, after those have changed.
    pub(super) fn rebind(&self, server: &Server, arns: &[String]) -> Result<()> {
        let is_affected = |rule: &&Rule| {
            rule.owner == Owner::Api && rule.targets.iter().any(|target| arns.contains(&target.arn))
        };
        let changes = self.rules.rows.values().filter(is_affected).map(|rule| rule.change(server));
        server.router.apply(changes.collect::<Result<Vec<RuleChange>>>()?)?;
        server.targets.changed.send_replace(());
        Ok(())
    }
}

/// `files` are not loaded here, but stored targets may point at their buses.
pub(crate) fn load(server: &Server, files: &Config) -> Result<(), Error> {
    let mut catalog = server.events.catalog.write();
    *catalog = Catalog {
        buses: Table::load(server)?,
        rules: Table::load(server)?,
        connections: Table::load(server)?,
        destinations: Table::load(server)?,
        sources: Table::load(server)?,
        archives: Table::load(server)?,
        archived: HashMap::new(),
        replays: Table::load(server)?,
    };
    let Catalog { buses, rules, archives, .. } = &mut *catalog;
    if !buses.rows.contains_key(DEFAULT_BUS) {
        buses.put(server, DEFAULT_BUS, Bus::new(server, Owner::Api))?;
    }
    let archived = archives.rows.values().map(|archive| &archive.bus);
    for name in rules.rows.values().map(|rule| &rule.bus).chain(archived) {
        buses.rows.entry(name.clone()).or_insert_with(|| Bus::new(server, Owner::Nobody));
    }
    buses.rows.keys().try_for_each(|name| server.router.add_bus(name))?;
    // A bad name is reported with the files' other faults.
    files.buses().for_each(|name| drop(server.router.add_bus(name)));
    catalog.destinations.rows.keys().for_each(|name| destinations::publish(server, &catalog, name));

    let unusable = |kind: &str, name: &str, error: ApiError| {
        Error::Setting(format!("the stored {kind} {name:?} cannot run with these flags: {error}"))
    };
    let change =
        |rule: &Rule| rule.change(server).map_err(|error| unusable("rule", &rule.name, error));
    server.router.apply(catalog.rules.rows.values().map(change).collect::<Result<Vec<_>, _>>()?)?;
    for rule in catalog.rules.rows.values().filter(|rule| rule.schedule.is_some()) {
        rule.set_schedule(server)?;
    }
    for name in Vec::from_iter(catalog.archives.rows.keys().cloned()) {
        archives::run(server, &mut catalog, &name)
            .map_err(|error| unusable("archive", &name, error))?;
    }
    Ok(())
}
