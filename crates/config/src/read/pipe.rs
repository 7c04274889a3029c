//! Reading a document's pipes.

use std::sync::Arc;

use serde_json::value::RawValue;

use super::Reader;
use super::object::Object;
use crate::{Origin, Pipe, Stage};

const KEYS: &[&str] =
    &["name", "from", "source", "filters", "enrichment", "target", "enabled", "description"];
const ENRICHMENT_KEYS: &[&str] = &["to", "template", "rate_limit", "http"];
const TARGET_KEYS: &[&str] = &[
    "to",
    "template",
    "fire_and_forget",
    "deduplication_id",
    "time",
    "event",
    "rate_limit",
    "http",
    "sqs",
    "sns",
    "kinesis",
    "kafka",
    "logs",
];

impl Reader<'_> {
    pub(super) fn pipes(&mut self, pipes: Option<&RawValue>) {
        for pipe in pipes.map(|pipes| self.list("pipes", pipes)).unwrap_or_default() {
            let Some(object) = self.object("pipes", pipe) else { continue };
            let name = self.required(&object, "name").and_then(|name| self.text("name", name));
            let known_problems = self.config.problem_count();
            let pipe = self.pipe(&object, name.as_deref().unwrap_or_default());
            if let Some(name) = name {
                self.config.add_read_pipe(&name, pipe, known_problems);
            }
        }
    }

    fn pipe(&mut self, object: &Object<'_>, name: &str) -> Option<Pipe> {
        self.check_keys(object, KEYS);
        let from = self.required(object, "from").and_then(|_| self.section(object, "from"));
        let source = self.section(object, "source").unwrap_or_default();
        let filters = object.get("filters").map(|filters| self.list("filters", filters));
        let filters = filters.into_iter().flatten();
        let filters = filters.filter_map(|filter| self.json_text("filters", filter)).collect();
        let enrichment = object.get("enrichment");
        let enrichment = enrichment.and_then(|it| self.stage("enrichment", it, ENRICHMENT_KEYS));
        let target = self.required(object, "target");
        let target = target.and_then(|target| self.stage("target", target, TARGET_KEYS));
        Some(Pipe {
            name: name.into(),
            enabled: self.flag(object, "enabled").unwrap_or(true),
            origin: Origin::Line(Arc::clone(self.path), self.line_of(object.text)),
            role_arn: String::new(),
            from: from?,
            target: target?,
            source,
            filters,
            enrichment,
        })
    }

    fn stage(
        &mut self,
        key: &'static str,
        value: &RawValue,
        keys: &'static [&'static str],
    ) -> Option<Stage> {
        let object = &self.member_object(key, value)?;
        self.check_keys(object, keys);
        let to = self.required(object, "to").and_then(|_| self.section(object, "to"));
        let mut text = |key| object.get(key).and_then(|it| self.text(key, it)).map(String::from);
        Some(Stage {
            template: text("template"),
            deduplication_id: text("deduplication_id"),
            time: text("time"),
            fire_and_forget: self.flag(object, "fire_and_forget").unwrap_or_default(),
            event: self.section(object, "event"),
            options: self.destination_options(object),
            arn: None,
            to: to?,
        })
    }
}
