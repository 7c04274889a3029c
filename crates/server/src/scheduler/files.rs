//! The schedules that come from files.

use std::collections::BTreeMap;
use std::io;

use parking_lot::MutexGuard;
use shiwake_config::{Cause, Config, DEFAULT_GROUP, Origin, Schedule};
use shiwake_fanout::remote;
use shiwake_scheduler::Definition;

use super::document::{Document, Request, STATES, Window};
use super::target::Target;
use super::{groups, rule_timing, schedules};
use crate::Server;
use crate::wire::{Epoch, Tags};

/// What the files hold, checked and ready. Dropping it changes nothing.
pub(crate) struct Plan<'a> {
    server: &'a Server,
    running: MutexGuard<'a, BTreeMap<String, Document>>,
    planned: BTreeMap<String, (Origin, Definition, Request)>,
}

/// Takes the schedules out of `files`, and leaves their faults there to be reported with the rest.
pub(crate) fn plan<'a>(server: &'a Server, files: &mut Config) -> io::Result<Plan<'a>> {
    let running = server.schedules.from_files.lock();
    let mut plan = Plan { server, running, planned: BTreeMap::new() };
    for schedule in files.take_schedules() {
        let key = schedules::key(&schedule.group, &schedule.name);
        let is_taken = server.schedules.scheduler.document(&key)?.is_some();
        match plan.check(&key, &schedule, is_taken, files) {
            Ok(definition) => {
                let request = describe(&schedule, &definition);
                plan.planned.insert(key, (schedule.origin, definition, request));
            }
            Err(cause) => files.note(schedule.problem(cause)),
        }
    }
    let faults = files.rules().iter().filter_map(|rule| {
        let fault = rule_timing(rule.schedule.as_deref()?).err()?;
        Some(rule.problem(Cause::Document(fault.to_string())))
    });
    Vec::from_iter(faults).into_iter().for_each(|problem| files.note(problem));
    Ok(plan)
}

impl Plan<'_> {
    fn check(
        &self,
        key: &str,
        schedule: &Schedule,
        is_taken: bool,
        files: &Config,
    ) -> Result<Definition, Cause> {
        let router = &self.server.router;
        if is_taken {
            let clash =
                "the API has made a schedule of this name; delete that one, or rename this one";
            return Err(Cause::Document(clash.into()));
        }
        if let Some((first, ..)) = self.planned.get(key) {
            return Err(Cause::Document(format!("its group already has this name, at {first}")));
        }
        if let Some(bus) = router.local_bus(&schedule.target.to) {
            let mut known = Vec::from_iter(router.buses().iter().map(ToString::to_string));
            known.extend(files.buses().map(String::from));
            if !known.iter().any(|name| name == bus) {
                known.sort_unstable();
                known.dedup();
                return Err(Cause::UnknownBus { name: bus.into(), known });
            }
        }
        Definition::of(schedule, router).map_err(|fault| Cause::Document(fault.to_string()))
    }

    pub(crate) fn commit(self) -> io::Result<()> {
        let Self { server, mut running, planned } = self;
        let (scheduler, now) = (&server.schedules.scheduler, Epoch(server.now()));
        for (key, _) in running.extract_if(.., |key, _| !planned.contains_key(key)) {
            scheduler.remove(&key)?;
        }
        groups::add(server, DEFAULT_GROUP, Tags::default())?;
        for (key, (origin, definition, request)) in planned {
            // Not a fault: a server must still start after a schedule in its files has ended.
            if definition.when.check_future(now.0).is_err() {
                tracing::warn!(schedule = key, %origin, "it has no time left at which to fire");
            }
            groups::add(server, request.group(), Tags::default())?;
            scheduler.put(&key, definition, None)?;
            let created = running.get(&key).map_or(now, |old| old.created);
            running.insert(key, Document::new(created, now, request));
        }
        server.resources.sync()
    }
}

fn describe(schedule: &Schedule, definition: &Definition) -> Request {
    let Schedule { group, expression, timezone, target, .. } = schedule;
    let [start_date, end_date] = definition.when.dates().map(|date| date.map(Epoch));
    Request {
        group_name: Some(group.to_string()),
        schedule_expression: Some(expression.to_string()),
        schedule_expression_timezone: timezone.as_deref().map(String::from),
        start_date,
        end_date,
        flexible_time_window: Some(Window::of(schedule.window_minutes)),
        state: Some(STATES[usize::from(!schedule.enabled)].into()),
        target: Some(Target::labelled(remote::label(&target.to), target.options().retry)),
        ..Request::default()
    }
}
