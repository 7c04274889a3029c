//! Settings for a router, and starting one.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::RwLock;
use shiwake_config::{Config, DEFAULT_BUS};
use shiwake_fanout::remote::Remotes;
use shiwake_fanout::{Clock, Fanout, Observer, Target};
use shiwake_runtime::RuleSet;
use tokio::runtime::Handle;

use crate::bus::Bus;
use crate::router::{Identity, Inner};
use crate::slots::Slots;
use crate::store::Store;
use crate::{Result, Router, upkeep};

/// Settings for a [`Router`].
pub struct Builder {
    folder: Option<PathBuf>,
    is_lazy: bool,
    max_data: u64,
    identity: Identity,
    rules: shiwake_runtime::Builder,
    clock: Clock,
    give_up_after: Option<Duration>,
    observer: Option<Arc<dyn Observer>>,
    remotes: Remotes,
    own_targets: HashMap<String, Arc<dyn Target>>,
}

impl Router {
    /// The default bound on a data folder.
    pub const MAX_DATA: u64 = 16 << 30;

    /// A router that keeps its journal, backlog and dead letters in `folder`.
    pub fn on_disk(folder: impl Into<PathBuf>) -> Builder {
        Builder { folder: Some(folder.into()), max_data: Self::MAX_DATA, ..Self::in_memory() }
    }

    /// A router that writes no data: what is undelivered ends with the process.
    pub fn in_memory() -> Builder {
        let (account, region) = ("000000000000".into(), "us-east-1".into());
        Builder {
            folder: None,
            is_lazy: false,
            max_data: 256 << 20,
            identity: Identity { account, region, allow_aws_sources: false },
            rules: RuleSet::builder(),
            clock: Clock::default(),
            give_up_after: None,
            observer: None,
            remotes: Remotes::default(),
            own_targets: HashMap::new(),
        }
    }

    /// Starts on what earlier runs left undelivered. Call it once, after [`Builder::prepare`].
    ///
    /// # Errors
    ///
    /// If the data folder cannot be used.
    pub fn start(&self) -> Result<()> {
        self.0.fanout.resume();
        self.0.take_redriven()?;
        upkeep::start(&self.0);
        Ok(())
    }
}

impl Builder {
    /// Makes `target` the one that rules reach as `app:NAME`.
    pub fn target(mut self, name: &str, target: impl Target) -> Self {
        self.own_targets.insert(name.into(), Arc::new(target));
        self
    }

    /// The account in envelopes and ARNs: `000000000000` by default.
    pub fn account(mut self, account: &str) -> Self {
        self.identity.account = account.into();
        self
    }

    /// The region in envelopes and ARNs: `us-east-1` by default.
    pub fn region(mut self, region: &str) -> Self {
        self.identity.region = region.into();
        self
    }

    /// Lets entries have a source that starts with `aws.`.
    pub fn allow_aws_sources(mut self, allow: bool) -> Self {
        self.identity.allow_aws_sources = allow;
        self
    }

    /// The dialect of patterns, and the limits on events.
    pub fn rules(self, rules: shiwake_runtime::Builder) -> Self {
        Self { rules, ..self }
    }

    /// Events are refused while this many bytes are stored: 16 GiB on disk, 256 MiB in memory.
    pub fn max_data(self, bytes: u64) -> Self {
        Self { max_data: bytes, ..self }
    }

    /// Leaves a data folder that does not exist unmade, and so unlocked, until it is needed.
    pub fn lazy_folder(self, is_lazy: bool) -> Self {
        Self { is_lazy, ..self }
    }

    /// The clock for arrival times, ages and retries.
    pub fn clock(self, clock: Clock) -> Self {
        Self { clock, ..self }
    }

    /// See [`shiwake_fanout::Builder::give_up_after`].
    pub fn give_up_after(self, patience: Duration) -> Self {
        Self { give_up_after: Some(patience), ..self }
    }

    /// Who is told of matches and deliveries.
    pub fn observer(self, observer: Arc<dyn Observer>) -> Self {
        Self { observer: Some(observer), ..self }
    }

    /// How HTTP, AWS and Kafka targets are made.
    pub fn remotes(self, remotes: Remotes) -> Self {
        Self { remotes, ..self }
    }

    /// Checks `config`, takes the data folder, and starts on what earlier runs left undelivered.
    ///
    /// # Errors
    ///
    /// Every fault of `config`; or the folder is in use, of another format or not writable.
    ///
    /// # Panics
    ///
    /// Outside a tokio runtime. That needs its time driver, and its I/O driver for remote targets.
    pub fn open(self, config: Config) -> Result<Router> {
        let router = self.prepare(config)?;
        router.start().map(|()| router)
    }

    /// As [`open`](Self::open), but what earlier runs left waits for [`Router::start`]. It would be
    /// dead-lettered if its rules had yet to be added.
    ///
    /// # Errors
    ///
    /// As for `open`.
    pub fn prepare(self, config: Config) -> Result<Router> {
        let store = Store::new(self.folder);
        let fanout = Fanout::builder(store.backlog(), store.dead_letters.clone())
            .clock(self.clock)
            .give_up_after(self.give_up_after)
            .observer(self.observer)
            .build(Handle::current());
        let names = config.buses().chain([DEFAULT_BUS]);
        let buses: BTreeMap<_, _> =
            names.map(|name| (name.into(), Bus::empty(name, &self.rules))).collect();
        let inner = Arc::new_cyclic(|inner| Inner {
            slots: Slots { router: inner.clone(), remotes: self.remotes, own: self.own_targets },
            buses: RwLock::new(buses),
            identity: self.identity,
            rules: self.rules,
            max_data: self.max_data,
            changing: Default::default(),
            is_closed: Default::default(),
            checkpoint: Default::default(),
            runtime: Handle::current(),
            fanout,
            store,
        });

        let mut compiled = config.compile_with(&inner.rules, |rule, problems| {
            let route = inner.route(rule, problems);
            inner.fanout.put_route(Arc::clone(&route));
            route
        })?;
        for (name, bus) in &mut *inner.buses.write() {
            if let Some(rules) = compiled.remove(&**name) {
                *bus = Bus::new(Arc::clone(name), rules);
            }
        }

        inner.store.open(self.is_lazy)?;
        Ok(Router(inner))
    }
}
