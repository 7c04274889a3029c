//! The EventBridge API.

use shiwake_config::Config;

use crate::wire::{ApiError, Code};
use crate::{Error, Server};

#[derive(Default)]
pub(crate) struct Events {}

pub(crate) async fn call() -> ApiError {
    ApiError::new(Code::UnknownOperation, "There is no such operation.")
}

/// Puts what is stored to work.
pub(crate) fn load(server: &Server, files: &Config) -> Result<(), Error> {
    Ok(files.buses().try_for_each(|bus| server.router.add_bus(bus))?)
}

pub(crate) fn start(_server: &Server) {}

/// The buses and rules of files, checked.
pub(crate) struct Plan<'a>(&'a Server, Vec<shiwake_config::Rule>);

pub(crate) fn plan(server: &Server, files: Config) -> Result<Plan<'_>, Error> {
    let mut rules = Vec::new();
    files.compile_with(&server.settings.rules, |rule, _| rules.push(rule.clone()))?;
    Ok(Plan(server, rules))
}

impl Plan<'_> {
    pub(crate) fn commit(self) -> Result<(), Error> {
        Ok(self.1.iter().try_for_each(|rule| self.0.router.put_rule(rule))?)
    }
}
