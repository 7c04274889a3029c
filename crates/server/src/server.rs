//! What all requests share, and its life from start to stop.

use std::ops::Deref;
use std::sync::Arc;

use jiff::Timestamp;
use parking_lot::Mutex;
use shiwake_bus::{Resources, Router};
use shiwake_config::{ArnParts, Config};
use shiwake_fanout::remote::Remotes;
use tokio_util::sync::CancellationToken;

use crate::console::Tap;
use crate::door::Budget;
use crate::events::Events;
use crate::metrics::Metrics;
use crate::pipes::{self, Pipes};
use crate::scheduler::Schedules;
use crate::targets::Targets;
use crate::wire::{ApiError, Result};
use crate::{Error, Settings, events, metrics, scheduler};

/// Buses, schedules and pipes, with all that is stored of them. It is cheap to clone.
#[derive(Clone)]
pub struct Server(Arc<Shared>);

/// The parts of a [`Server`].
pub struct Shared {
    pub(crate) settings: Settings,
    pub(crate) router: Router,
    pub(crate) resources: Resources,
    pub(crate) targets: Arc<Targets>,
    pub(crate) metrics: Arc<Metrics>,
    pub(crate) tap: Arc<Tap>,
    pub(crate) events: Events,
    pub(crate) schedules: Schedules,
    pub(crate) pipes: Pipes,
    pub(crate) budget: Budget,
    /// Ends background tasks and long replies.
    pub(crate) stopping: CancellationToken,
    reloading: Mutex<()>,
}

impl Deref for Server {
    type Target = Shared;

    fn deref(&self) -> &Shared {
        &self.0
    }
}

impl Server {
    /// Takes the data folder, loads what it holds and `files`, and starts to deliver. It blocks.
    /// Its tasks run until [`close`](Self::close).
    ///
    /// # Errors
    ///
    /// Every fault of `files`; or the folder is in use, of another format or not writable.
    ///
    /// # Panics
    ///
    /// Outside a tokio runtime.
    pub fn open(settings: Settings, files: Config) -> Result<Self, Error> {
        let metrics = Arc::new(Metrics::new(settings.metrics_by_rule));
        let tap = Tap::before(metrics.clone());
        let remotes = Remotes::default().aws_endpoints(&settings.reach.aws_endpoints);
        let mut builder = settings.data.as_ref().map_or_else(Router::in_memory, Router::on_disk);
        if let Some(bytes) = settings.max_data {
            builder = builder.max_data(bytes);
        }
        let router = builder
            .account(&settings.account)
            .region(&settings.region)
            .allow_aws_sources(settings.allow_aws_sources)
            .rules(settings.rules.clone())
            .clock(settings.clock.clone())
            .observer(tap.clone())
            .remotes(remotes.clone())
            .prepare(Config::default())?;
        let resources = match &settings.data {
            Some(folder) => Resources::on_disk(folder)?,
            None => Resources::in_memory(),
        };
        let targets = Arc::new(Targets::new(router.clone(), remotes, settings.reach.clone()));
        let server = Self(Arc::new(Shared {
            schedules: Schedules::load(&router, &resources, &targets)?,
            targets,
            events: Events::default(),
            pipes: Pipes::default(),
            budget: Budget::default(),
            stopping: CancellationToken::new(),
            reloading: Mutex::default(),
            settings,
            router,
            resources,
            metrics,
            tap,
        }));

        // Every route must be in place before the router starts on its backlog.
        events::load(&server, &files)?;
        pipes::load(&server)?;
        server.reload(files)?;
        server.router.start()?;
        events::start(&server);
        server.schedules.scheduler.start();
        pipes::start(&server);
        metrics::start(&server);
        Ok(server)
    }

    /// Replaces all that came from files. It blocks.
    ///
    /// # Errors
    ///
    /// Every fault of `files`, and each name that the API has taken. Nothing changes then.
    pub fn reload(&self, mut files: Config) -> Result<(), Error> {
        let _only_one = self.reloading.lock();
        // Each part first checks its share of the files. Only when all have passed does any commit.
        let pipes = pipes::plan(self, &mut files)?;
        let schedules = scheduler::plan(self, &mut files)?;
        let rules = events::plan(self, files)?;
        rules.commit()?;
        schedules.commit()?;
        pipes.commit(self);
        Ok(())
    }

    /// Stops. What is undelivered is kept for the next start.
    ///
    /// # Errors
    ///
    /// If that could not all be stored.
    pub async fn close(&self) -> Result<(), Error> {
        self.stopping.cancel();
        pipes::close(self).await;
        let closed = self.schedules.scheduler.close().await.and(self.router.close().await);
        self.resources.sync()?;
        Ok(closed?)
    }

    /// The time on the server's one clock.
    pub(crate) fn now(&self) -> Timestamp {
        self.settings.clock.now()
    }

    /// The ARN of one of this server's resources.
    pub(crate) fn arn(&self, service: &str, resource: impl std::fmt::Display) -> String {
        let Settings { region, account, .. } = &self.settings;
        format!("arn:aws:{service}:{region}:{account}:{resource}")
    }

    /// What follows `kind`, such as `pipe/`, if `arn` is of this server's account and region.
    pub(crate) fn own<'a>(&self, arn: ArnParts<'a>, service: &str, kind: &str) -> Option<&'a str> {
        arn.name_in([service, &self.settings.region, &self.settings.account], kind)
    }

    /// Runs work that locks or writes. It runs to its end even if the client goes away.
    pub(crate) async fn blocking<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Self) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let server = self.clone();
        tokio::task::spawn_blocking(move || work(&server)).await.map_err(ApiError::internal)?
    }
}
