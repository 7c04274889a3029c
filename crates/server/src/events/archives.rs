//! Archives. Each is fed by a managed rule, which is made from it and not stored.

use jiff::SignedDuration;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use shiwake_bus::{Pattern, RuleChange};
use shiwake_fanout::{Endpoint, EventId, Slot};

use super::catalog::{Catalog, Owner};
use super::rules::{self, Rule};
use super::table::Row;
use super::targets::Target;
use super::{Listing, Named, buses, done, new_id, part, revise};
use crate::Server;
use crate::wire::{ApiError, Epoch, Result, check};

/// An archive is ready as soon as it is made.
const STATE: &str = "ENABLED";
const NOT_REPLAYED: &str = r#""replay-name":[{"exists":false}]"#;

#[derive(Clone, Default, Deserialize, Serialize)]
pub(super) struct Archive {
    id: u128,
    pub(super) bus: String,
    description: Option<String>,
    kms_key: Option<String>,
    pattern: Option<String>,
    /// 0 is for ever.
    retention_days: i64,
    created: Epoch,
}

impl Row for Archive {
    const TABLE: &str = "events.archives.1";
    const KIND: &str = "Archive";
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub(super) struct Request {
    archive_name: Option<String>,
    event_source_arn: Option<String>,
    description: Option<String>,
    kms_key_identifier: Option<String>,
    event_pattern: Option<String>,
    retention_days: Option<i64>,
}

pub(super) fn arn(server: &Server, name: &str) -> String {
    server.arn("events", format_args!("archive/{name}"))
}

pub(super) fn rule_name(archive: &str) -> String {
    format!("Events-Archive-{archive}")
}

impl Archive {
    /// The pattern of its rule, as text and checked.
    fn rule_pattern(&self, server: &Server) -> Result<(String, Pattern)> {
        let text = match &self.pattern {
            Some(own) => {
                rules::pattern(server, own)?;
                let members = own.trim_ascii_end().strip_suffix('}').unwrap_or(own);
                format!("{members},{NOT_REPLAYED}}}")
            }
            None => format!("{{{NOT_REPLAYED}}}"),
        };
        rules::pattern(server, &text).map(|pattern| (text, pattern))
    }

    fn describe(&self, server: &Server, catalog: &Catalog, name: &str) -> Value {
        let size = catalog.archived.get(name).map(shiwake_bus::Archive::size).unwrap_or_default();
        json!({
            "ArchiveName": name,
            "ArchiveArn": arn(server, name),
            "EventSourceArn": buses::arn(server, &self.bus),
            "State": STATE,
            "Description": self.description,
            "KmsKeyIdentifier": self.kms_key,
            "EventPattern": self.pattern,
            "RetentionDays": self.retention_days,
            "SizeBytes": size.bytes,
            "EventCount": size.events,
            "CreationTime": self.created,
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
        check::length("description", request.description.as_deref(), 0..=512)?;
        check::length("kmsKeyIdentifier", request.kms_key_identifier.as_deref(), 0..=2048)?;
        check::range("retentionDays", request.retention_days, 0..=i32::MAX.into())?;
        rules::check_pattern_length(request.event_pattern.as_deref())?;
        revise(&mut self.description, request.description);
        revise(&mut self.kms_key, request.kms_key_identifier);
        revise(&mut self.pattern, request.event_pattern);
        self.retention_days = request.retention_days.unwrap_or(self.retention_days);
        self.rule_pattern(server)?;
        let reply =
            part(self.describe(server, catalog, name), &["ArchiveArn", "State", "CreationTime"]);
        catalog.archives.put(server, name, self)?;
        run(server, catalog, name).map(|()| reply)
    }
}

/// Opens a stored archive, unless it is open, and puts its rule in place.
pub(super) fn run(server: &Server, catalog: &mut Catalog, name: &str) -> Result<()> {
    let Catalog { archives, archived, rules, .. } = catalog;
    let (archive, router) = (archives.get(name)?, &server.router);
    if !archived.contains_key(name) {
        archived.insert(name.into(), router.archive(EventId(archive.id))?);
    }
    let (arn, rule_name) = (arn(server, name), rule_name(name));
    let make = || Ok::<_, !>(Endpoint::new(&arn, archived[name].clone()));
    let Ok(destination) = router.fanout().destination(("archive", archive.id), make);
    let (text, pattern) = archive.rule_pattern(server)?;
    let route = router.route(&archive.bus, &rule_name, vec![Slot::new(&*rule_name, destination)]);
    router.apply([RuleChange::Put(route, Some(pattern))])?;
    let rule = Rule {
        pattern: Some(text),
        targets: vec![Target::new(&rule_name, &arn)],
        ..Rule::new(&archive.bus, &rule_name, Owner::Archive)
    };
    rules.rows.insert(Rule::key(&archive.bus, &rule_name), rule);
    Ok(())
}

pub(super) fn expire(server: &Server) -> Result<()> {
    let catalog = server.events.catalog.read();
    for (name, archive) in catalog.archives.rows.iter().filter(|(_, kept)| kept.retention_days > 0)
    {
        let retention = SignedDuration::from_hours(archive.retention_days * 24);
        if let (Ok(time), Some(events)) =
            (server.now().checked_sub(retention), catalog.archived.get(name))
        {
            events.expire(time)?;
        }
    }
    Ok(())
}

pub(super) fn create(server: &Server, mut request: Request) -> Result<Value> {
    let name = check::required_name("archiveName", request.archive_name.take(), 48)?;
    let source = check::required("eventSourceArn", request.event_source_arn.take())?;
    let bus = buses::name(server, Some(&source));
    let mut catalog = server.events.catalog.write();
    catalog.buses.get(bus)?;
    catalog.archives.check_is_free(&name)?;
    if let Ok(rule) = catalog.rule(bus, &rule_name(&name)) {
        return Err(ApiError::conflict(format!("Rule {} already exists.", rule.name)));
    }
    let new = Archive {
        id: new_id().0,
        bus: bus.into(),
        created: Epoch(server.now()),
        ..Default::default()
    };
    new.save(server, &mut catalog, &name, request)
}

pub(super) fn update(server: &Server, mut request: Request) -> Result<Value> {
    let name = check::required("archiveName", request.archive_name.take())?;
    let mut catalog = server.events.catalog.write();
    catalog.archives.get(&name)?.clone().save(server, &mut catalog, &name, request)
}

pub(super) fn delete(server: &Server, request: Named) -> Result<Value> {
    let name = check::required("archiveName", request.name)?;
    let mut catalog = server.events.catalog.write();
    let (bus, rule) = (catalog.archives.get(&name)?.bus.clone(), rule_name(&name));
    // The events first, so that a crash leaves none that nothing refers to.
    catalog.archived.get(&name).map_or(Ok(()), shiwake_bus::Archive::delete)?;
    catalog.archives.delete(server, &name)?;
    catalog.archived.remove(&name);
    catalog.rules.rows.remove(&Rule::key(&bus, &rule));
    server.router.remove_rule(&bus, &rule)?;
    server.metrics.forget_rule(&bus, &rule);
    done()
}

pub(super) fn describe(server: &Server, request: Named) -> Result<Value> {
    let name = check::required("archiveName", request.name)?;
    let catalog = server.events.catalog.read();
    Ok(catalog.archives.get(&name)?.describe(server, &catalog, &name))
}

pub(super) fn list(server: &Server, request: Listing) -> Result<Value> {
    let catalog = server.events.catalog.read();
    request.reply("Archives", &catalog.archives.rows, |name, archive| {
        let is_selected = request.selects(STATE, &buses::arn(server, &archive.bus));
        is_selected.then(|| archive.describe(server, &catalog, name))
    })
}
