//! The pipes of the operator's files. The API lists, stops and starts them, and cannot change them.

use std::collections::BTreeSet;

use shiwake_config::{Cause, Config, Origin, Problem, Problems};
use shiwake_fanout::remote::label;
use shiwake_pipes::Pipe;

use super::definition::{DELETED, Definition, RUNNING, STOPPED, Stored};
use super::registry::{Compiled, Entry};
use crate::wire::Epoch;
use crate::{Error, Server};

/// The files' pipes, checked.
pub(crate) struct Plan(Vec<(shiwake_config::Pipe, Pipe)>);

/// Takes the pipes out of `files`.
pub(crate) fn plan(server: &Server, files: &mut Config) -> Result<Plan, Error> {
    let running = server.router.buses();
    let buses = files.buses().chain(running.iter().map(|bus| &**bus));
    let buses = BTreeSet::from_iter(buses.map(String::from));
    let check = |settings: shiwake_config::Pipe| -> Result<_, Problem> {
        let refuse = |cause: String| settings.problem(Cause::Target(cause));
        if server.pipes.entries.lock().get(&*settings.name).is_some_and(|it| !it.is_from_file) {
            return Err(refuse("a pipe of this name has been made through the API".into()));
        }
        if let Some(name) =
            settings.target.to.strip_prefix("bus:").filter(|it| !buses.contains(*it))
        {
            let known = buses.iter().cloned().collect();
            return Err(settings.problem(Cause::UnknownBus { name: name.into(), known }));
        }
        let pipe = Pipe::new(&settings, &server.router).map_err(|it| refuse(it.to_string()))?;
        // A pipe that has only moved in its file goes on undisturbed.
        Ok((shiwake_config::Pipe { origin: Origin::Program, ..settings }, pipe))
    };
    let (mut pipes, mut problems) = (Vec::new(), Vec::new());
    for checked in files.take_pipes().into_iter().map(check) {
        checked.map_or_else(|problem| problems.push(problem), |pipe| pipes.push(pipe));
    }
    if problems.is_empty() { Ok(Plan(pipes)) } else { Err(Problems(problems).into()) }
}

impl Plan {
    pub(crate) fn commit(self, server: &Server) {
        let mut entries = server.pipes.entries.lock();
        let names = BTreeSet::from_iter(self.0.iter().map(|(settings, _)| &*settings.name));
        for (name, entry) in &mut *entries {
            if entry.is_from_file && !names.contains(&**name) {
                entry.stored.definition.desired_state = Some(DELETED.into());
                entry.settle(server, name, "DELETING");
            }
        }
        for (settings, pipe) in self.0 {
            let name = settings.name.to_string();
            let stored = Stored::new(describe(&settings), Epoch(server.now()));
            let is_same = |it: &Entry| it.compiled.as_ref().is_ok_and(|it| it.settings == settings);
            match entries.get_mut(&name) {
                Some(entry) if !entry.is_from_file => {
                    tracing::error!(pipe = name, "the API took this name during the reload");
                }
                Some(entry) if is_same(entry) && entry.desired() != DELETED => {}
                Some(entry) => {
                    entry.stored = Stored { created: entry.stored.created, ..stored };
                    entry.compiled = Ok(Compiled::new(settings, pipe));
                    entry.settle(server, &name, "UPDATING");
                }
                None => {
                    let mut entry = Entry::new(stored, true, Ok(Compiled::new(settings, pipe)));
                    entry.settle(server, &name, "CREATING");
                    entries.insert(name, entry);
                }
            }
        }
    }
}

/// What may be shown of it.
fn describe(pipe: &shiwake_config::Pipe) -> Definition {
    Definition {
        description: Some("Managed by a rules file".into()),
        desired_state: Some(if pipe.enabled { RUNNING } else { STOPPED }.into()),
        source: Some(label(&pipe.from)),
        enrichment: pipe.enrichment.as_ref().map(|stage| label(&stage.to)),
        target: Some(label(&pipe.target.to)),
        ..Definition::default()
    }
}
