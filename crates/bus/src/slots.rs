//! From a rule's targets as written to slots that deliver.

use std::collections::HashMap;
use std::path;
use std::sync::{Arc, Weak};

use shiwake_config::{Cause, Options, Problem, Rule};
use shiwake_fanout::remote::{self, Address, Remotes};
use shiwake_fanout::{Destination, Endpoint, FileTarget, RetryPolicy, Route, Slot, Target};

use crate::Router;
use crate::forward::Forward;
use crate::router::Inner;

/// What targets are made from.
pub(crate) struct Slots {
    pub(crate) router: Weak<Inner>,
    pub(crate) remotes: Remotes,
    pub(crate) own: HashMap<String, Arc<dyn Target>>,
}

fn refusal(cause: impl ToString) -> Cause {
    Cause::Target(cause.to_string())
}

impl Router {
    /// The slot for a target as its user wrote it.
    ///
    /// # Errors
    ///
    /// A bad address or setting.
    pub fn slot(&self, target: &shiwake_config::Target) -> Result<Slot, Cause> {
        self.0.slot(target)
    }

    /// The destination for an address, made by `remotes` if it is across a network. `id` tells the
    /// URLs of one host apart in logs.
    ///
    /// # Errors
    ///
    /// A bad address or setting.
    pub fn destination(
        &self,
        to: &str,
        options: &Options,
        id: Option<&str>,
        remotes: &Remotes,
    ) -> Result<Arc<Destination>, Cause> {
        self.0.destination(to, options, id, remotes)
    }

    /// The route of a rule, for [`apply`](Self::apply).
    pub fn route(&self, bus: &str, rule: &str, slots: Vec<Slot>) -> Arc<Route> {
        self.0.route_of(bus, rule, slots)
    }

    /// The ARN of a rule.
    pub fn rule_arn(&self, bus: &str, rule: &str) -> String {
        self.0.rule_arn(bus, rule)
    }

    /// The name in `bus:NAME`, or in the ARN of a bus of our own account and region.
    pub fn local_bus<'a>(&self, to: &'a str) -> Option<&'a str> {
        self.0.local_bus(to)
    }
}

impl Inner {
    /// Leaves out each target for which it adds a problem.
    pub(crate) fn route(&self, rule: &Rule, problems: &mut Vec<Problem>) -> Arc<Route> {
        let mut slots = Vec::with_capacity(rule.targets.len());
        for (index, target) in rule.targets.iter().enumerate() {
            match self.slot(target) {
                Ok(slot) => slots.push(slot),
                Err(cause) => problems.push(rule.target_problem(index, cause)),
            }
        }
        self.route_of(rule.bus(), &rule.name, slots)
    }

    fn route_of(&self, bus: &str, name: &str, slots: Vec<Slot>) -> Arc<Route> {
        let rule_arn = self.rule_arn(bus, name).into();
        let shared_name = self.buses.read().get_key_value(bus).map(|(name, _)| Arc::clone(name));
        let bus = shared_name.unwrap_or_else(|| bus.into());
        Arc::new(Route { bus, rule: name.into(), rule_arn, slots: slots.into() })
    }

    fn rule_arn(&self, bus: &str, name: &str) -> String {
        shiwake_config::rule_arn(&self.identity.account, &self.identity.region, bus, name)
    }

    fn slot(&self, target: &shiwake_config::Target) -> Result<Slot, Cause> {
        let (options, remotes) = (target.options(), &self.slots.remotes);
        let prepare = remote::compile(&target.to, options).map_err(refusal)?;
        let destination = self.destination(&target.to, options, Some(&target.id), remotes)?;
        let dead_letter_queue = options.dead_letter_queue.as_deref().map(|arn| {
            remote::check_dead_letter_queue(arn).map_err(refusal)?;
            self.destination(arn, Options::DEFAULT, None, remotes)
        });
        Ok(Slot {
            id: target.id.clone(),
            destination,
            prepare,
            retry: options.retry.map(RetryPolicy::from),
            dead_letter_queue: dead_letter_queue.transpose()?,
        })
    }

    fn destination(
        &self,
        to: &str,
        options: &Options,
        id: Option<&str>,
        remotes: &Remotes,
    ) -> Result<Arc<Destination>, Cause> {
        let Self { fanout, slots, .. } = self;
        let rate_limit = options.rate_limit;
        let endpoint =
            |label: &str, target| Ok(Endpoint { label: label.into(), target, rate_limit });
        if let Some(bus) = self.local_bus(to) {
            if !self.buses.read().contains_key(bus) {
                return Err(self.unknown_bus(bus));
            }
            let forward = || Arc::new(Forward::new(slots.router.clone(), bus));
            return fanout.destination(("bus", bus, rate_limit), || {
                endpoint(&format!("bus:{bus}"), forward())
            });
        }
        match Address::parse(to).map_err(refusal)? {
            Address::File(path) => {
                let path = path::absolute(path).map_err(refusal)?;
                fanout.destination(("file", &path, rate_limit), || match path.is_dir() {
                    true => Err(refusal(format!("{} is a folder", path.display()))),
                    false => endpoint(to, Arc::new(FileTarget::new(&path))),
                })
            }
            Address::Stdout => fanout
                .destination((to, rate_limit), || endpoint(to, Arc::new(FileTarget::stdout()))),
            Address::App(name) => fanout.destination((to, rate_limit), || {
                let unknown = || refusal(format!("this program has no target named {name:?}"));
                endpoint(to, Arc::clone(slots.own.get(name).ok_or_else(unknown)?))
            }),
            address => fanout.destination(
                (remote::destination_key(to, options), rate_limit, remotes.is_public_only()),
                || {
                    let target = remotes.connect(to, options).map_err(refusal)?;
                    // Many URLs share a host, which is all of them that may be shown.
                    match id.filter(|_| matches!(address, Address::Http(_))) {
                        Some(id) => endpoint(&format!("{} ({id})", remote::label(to)), target),
                        None => endpoint(&remote::label(to), target),
                    }
                },
            ),
        }
    }

    pub(crate) fn local_bus<'a>(&self, to: &'a str) -> Option<&'a str> {
        shiwake_config::local_bus(to, &self.identity.account, &self.identity.region)
    }
}
