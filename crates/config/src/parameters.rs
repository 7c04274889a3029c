//! Values for what templates and plans leave open.

use std::collections::BTreeMap;

/// A misspelt name would leave a default in force, so each value remembers if a file knew its name.
#[derive(Default)]
pub(crate) struct Parameters(BTreeMap<Box<str>, Parameter>);

struct Parameter {
    value: Box<str>,
    is_known: bool,
}

impl Parameters {
    pub(crate) fn set(&mut self, name: &str, value: &str) {
        let is_known = name.starts_with("AWS::");
        self.0.insert(name.into(), Parameter { value: value.into(), is_known });
    }

    pub(crate) fn look_up(&mut self, name: &str) -> Option<Box<str>> {
        let parameter = self.0.get_mut(name)?;
        parameter.is_known = true;
        Some(parameter.value.clone())
    }

    /// Notes the names that a file declares, whether it needs them or not.
    pub(crate) fn accept(&mut self, is_declared: impl Fn(&str) -> bool) {
        for (name, parameter) in &mut self.0 {
            parameter.is_known |= is_declared(name);
        }
    }

    pub(crate) fn unknown(&self) -> impl Iterator<Item = &str> {
        self.0.iter().filter(|(_, parameter)| !parameter.is_known).map(|(name, _)| &**name)
    }
}

/// Values may be secrets.
impl std::fmt::Debug for Parameters {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_list().entries(self.0.keys()).finish()
    }
}
