//! From a rule's targets as written to slots that deliver.

use std::collections::HashMap;
use std::path;
use std::sync::{Arc, Weak};
use std::time::Duration;

use shiwake_config::{Cause, DEFAULT_BUS, Options, Problem, Retry, Rule};
use shiwake_fanout::remote::{self, Remotes};
use shiwake_fanout::{Destination, Endpoint, FileTarget, RetryPolicy, Route, Slot, Target};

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
        let (bus, name) = (rule.bus(), &rule.name);
        let (account, region) = (&self.identity.account, &self.identity.region);
        let rule_arn = match bus {
            DEFAULT_BUS => format!("arn:aws:events:{region}:{account}:rule/{name}"),
            _ => format!("arn:aws:events:{region}:{account}:rule/{bus}/{name}"),
        };
        let shared_name = self.buses.read().get_key_value(bus).map(|(name, _)| Arc::clone(name));
        let bus = shared_name.unwrap_or_else(|| bus.into());
        Arc::new(Route { bus, rule: name.clone(), rule_arn: rule_arn.into(), slots: slots.into() })
    }

    fn slot(&self, target: &shiwake_config::Target) -> Result<Slot, Cause> {
        let options = target.options();
        let prepare = remote::compile(&target.to, options).map_err(refusal)?;
        let destination = self.destination(&target.to, options, Some(&target.id))?;
        let dead_letter_queue = options.dead_letter_queue.as_deref().map(|arn| {
            remote::check_dead_letter_queue(arn).map_err(refusal)?;
            self.destination(arn, Options::DEFAULT, None)
        });
        Ok(Slot {
            id: target.id.clone(),
            destination,
            prepare,
            retry: options.retry.map(policy),
            dead_letter_queue: dead_letter_queue.transpose()?,
        })
    }

    fn destination(
        &self,
        to: &str,
        options: &Options,
        id: Option<&str>,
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
        match to.split_once(':') {
            Some(("file", "")) => Err(refusal("file: needs a path, as in file:out.jsonl")),
            Some(("file", path)) => {
                let path = path::absolute(path).map_err(refusal)?;
                fanout.destination(("file", &path, rate_limit), || match path.is_dir() {
                    true => Err(refusal(format!("{} is a folder", path.display()))),
                    false => endpoint(to, Arc::new(FileTarget::new(&path))),
                })
            }
            Some(("stdout", "")) => fanout
                .destination((to, rate_limit), || endpoint(to, Arc::new(FileTarget::stdout()))),
            Some(("app", name)) => fanout.destination((to, rate_limit), || {
                let unknown = || refusal(format!("this program has no target named {name:?}"));
                endpoint(to, Arc::clone(slots.own.get(name).ok_or_else(unknown)?))
            }),
            _ => fanout.destination((remote::destination_key(to, options), rate_limit), || {
                let target = slots.remotes.connect(to, options).map_err(refusal)?;
                // Many URLs share a host, which is all of them that may be shown.
                match id.filter(|_| to.starts_with(['h', 'H'])) {
                    Some(id) => endpoint(&format!("{} ({id})", remote::label(to)), target),
                    None => endpoint(&remote::label(to), target),
                }
            }),
        }
    }

    /// The name in `bus:NAME`, or in the ARN of a bus of our own account and region.
    pub(crate) fn local_bus<'a>(&self, to: &'a str) -> Option<&'a str> {
        to.strip_prefix("bus:").or_else(|| {
            let (_partition, rest) = to.strip_prefix("arn:")?.split_once(':')?;
            let rest = rest.strip_prefix("events:")?.strip_prefix(&self.identity.region)?;
            rest.strip_prefix(':')?
                .strip_prefix(&self.identity.account)?
                .strip_prefix(":event-bus/")
        })
    }
}

fn policy(Retry { max_retries, max_age_seconds }: Retry) -> RetryPolicy {
    let default = RetryPolicy::default();
    RetryPolicy {
        max_retries: max_retries.unwrap_or(default.max_retries),
        max_age: max_age_seconds.map_or(default.max_age, |age| Duration::from_secs(age.into())),
    }
}
