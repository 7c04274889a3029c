//! From a target that an API was given to one that delivers, under the operator's [`Reach`].
//!
//! A target in the operator's own file needs none of this: see [`Router::slot`].

mod capture;

use std::collections::HashMap;
use std::num::NonZeroU32;
use std::sync::Arc;

use parking_lot::RwLock;
use shiwake_bus::Router;
use shiwake_config::{ArnParts, HttpSettings, Options};
use shiwake_fanout::remote::{self, Remotes};
use shiwake_fanout::{Destination, Endpoint, ErrorCode, Failure, RetryPolicy, Slot, from_fn};
use tokio::sync::watch;

use crate::Reach;
use crate::wire::{ApiError, Result, parse_arn};
use capture::Captured;
pub(crate) use capture::{clear_captured, list_captured};

/// An address that any transform suits.
const ANY_ADDRESS: &str = "app:";

pub(crate) struct Targets {
    router: Router,
    reach: Reach,
    /// The operator's, which may call any address.
    pub(crate) remotes: Remotes,
    /// Those for what the API is given.
    guarded: Remotes,
    captured: Arc<Captured>,
    /// By ARN.
    api_destinations: RwLock<HashMap<String, ApiDestination>>,
    /// Marked when an API destination, a connection or a bus has changed, so that slots which were made
    /// before may be out of date.
    pub(crate) changed: watch::Sender<()>,
}

/// An API destination together with its connection.
#[derive(Clone)]
pub(crate) struct ApiDestination {
    pub(crate) url: String,
    pub(crate) method: String,
    pub(crate) rate_limit: Option<NonZeroU32>,
    /// `None` if that is deleted or deauthorized.
    pub(crate) connection: Option<shiwake_config::Connection>,
}

impl Targets {
    pub(crate) fn new(router: Router, remotes: Remotes, reach: Reach) -> Self {
        Self {
            guarded: if reach.allow_private {
                remotes.clone()
            } else {
                remotes.clone().public_only()
            },
            router,
            reach,
            remotes,
            captured: Arc::default(),
            api_destinations: RwLock::default(),
            changed: watch::Sender::new(()),
        }
    }

    /// The slot for the target at `arn`, which may be an API destination. Its `HttpParameters` go in
    /// `options.http`. One that cannot be called is refused, or else captured.
    pub(crate) fn slot(&self, id: &str, arn: &str, options: &Options) -> Result<Slot> {
        let invalid = |cause: &dyn std::fmt::Display| {
            ApiError::invalid(format!("Parameter(s) of target {id} are not valid. Reason: {cause}"))
        };
        let (to, options) = self.address(arn, options).map_err(|error| invalid(&error))?;
        let prepare = remote::compile(&to, &options).map_err(|error| invalid(&error))?;
        let queue = options.dead_letter_queue.as_deref().map(|queue| {
            remote::check_dead_letter_queue(queue).map_err(ApiError::invalid)?;
            self.destination(queue, queue, Options::DEFAULT)
        });
        Ok(Slot {
            id: id.into(),
            destination: self.destination(arn, &to, &options).map_err(|error| invalid(&error))?,
            prepare,
            retry: options.retry.map(RetryPolicy::from),
            dead_letter_queue: queue.transpose().map_err(|error| invalid(&error))?,
        })
    }

    /// The slot for a target that was accepted earlier. If it can no longer be called, as after a
    /// start with other flags, its events become dead letters that say why.
    pub(crate) fn stored_slot(&self, id: &str, arn: &str, options: &Options) -> Slot {
        self.slot(id, arn, options).unwrap_or_else(|error| {
            let failure = Failure::permanent(ErrorCode::NoResource, &error);
            let make = || {
                tracing::warn!(arn, %error, "a stored target cannot be called");
                Ok::<_, !>(Endpoint::new(arn, from_fn(move |_| Err(failure.clone()))))
            };
            let Ok(destination) = self.router.fanout().destination((arn, &error.message), make);
            let queue = options.dead_letter_queue.as_deref();
            let queue =
                queue.and_then(|queue| self.destination(queue, queue, Options::DEFAULT).ok());
            Slot { dead_letter_queue: queue, ..Slot::new(id, destination) }
        })
    }

    /// Whether the operator lets the API call this service of AWS, as a target or as a source.
    pub(crate) fn check_aws(&self, service: &str) -> Result<()> {
        if self.reach.allow_aws || self.reach.aws_endpoints.covers(service) {
            return Ok(());
        }
        Err(ApiError::invalid(format!(
            "this server may not call AWS's {service}. Start it with --aws-endpoint [{service}=]URL \
             for an emulator, with --allow-aws for AWS itself, or with --capture to record what \
             targets would receive"
        )))
    }

    /// Checks a URL and its settings, as they will be called or captured.
    pub(crate) fn check_url(&self, url: &str, http: HttpSettings) -> Result<()> {
        let options = Options { http: Some(http), ..Options::default() };
        if !url.starts_with(['h', 'H']) {
            return Err(ApiError::invalid("expected an http or https URL"));
        }
        self.remotes.connect(url, &options).map_err(ApiError::invalid)?;
        if self.reach.capture { Ok(()) } else { self.check_address(url, &options) }
    }

    fn check_address(&self, url: &str, options: &Options) -> Result<()> {
        self.guarded.connect(url, options).map(drop).map_err(|cause| {
            ApiError::invalid(format!(
                "{cause}. Start the server with --allow-private-targets to call it, or with \
                 --capture to record what it would receive"
            ))
        })
    }

    /// Whether `destination` only records what its target would have received.
    pub(crate) fn is_captured(&self, destination: &Arc<Destination>) -> bool {
        let known = self.router.fanout().destination(("captured", destination.label()), || Err(()));
        known.is_ok_and(|known| Arc::ptr_eq(&known, destination))
    }

    pub(crate) fn set_api_destination(&self, arn: &str, settings: Option<ApiDestination>) {
        let mut all = self.api_destinations.write();
        match settings {
            Some(settings) => all.insert(arn.into(), settings),
            None => all.remove(arn),
        };
    }

    /// The address and options that `fanout` knows the target by. No policy is applied.
    pub(crate) fn address(&self, arn: &str, options: &Options) -> Result<(String, Options)> {
        let ArnParts { service, resource, .. } = parse_arn(arn)?;
        let mut options = options.clone();
        if !remote::aws_services().any(|known| known == service) {
            (options.http, options.sqs, options.kinesis) = (None, None, None);
            return Ok((ANY_ADDRESS.into(), options));
        }
        if !(service == "events" && resource.starts_with("api-destination/")) {
            return Ok((arn.into(), options));
        }
        let found = self.api_destinations.read().get(arn).cloned();
        let ApiDestination { url, method, rate_limit, connection } =
            found.ok_or_else(|| ApiError::invalid(format!("{arn} does not exist")))?;
        let inactive = || ApiError::invalid(format!("the connection of {arn} is not authorized"));
        let http = options.http.get_or_insert_default();
        (http.method, http.connection) = (Some(method), Some(connection.ok_or_else(inactive)?));
        Ok((url, Options { rate_limit, ..options }))
    }

    /// The destination for what [`address`](Self::address) has made of `arn`, if it may be called.
    pub(crate) fn destination(
        &self,
        arn: &str,
        to: &str,
        options: &Options,
    ) -> Result<Arc<Destination>> {
        let ArnParts { service, resource, .. } = parse_arn(arn)?;
        let name = resource.split('/').nth(1);
        let real = || self.router.destination(to, options, name, &self.guarded);
        let real = || real().map_err(ApiError::invalid);
        let allowed = if self.router.local_bus(to).is_some() {
            return real();
        } else if to == ANY_ADDRESS {
            Err(ApiError::invalid(format!(
                "{service} is not a supported service for a target. Start the server with --capture \
                 to record what it would receive"
            )))
        } else if to == arn {
            self.check_aws(service)
        } else {
            self.check_address(to, options)
        };
        allowed.and_then(|()| real()).or_else(|refusal| {
            let make = || match self.reach.capture {
                true => Ok(Endpoint::new(arn, self.captured.target(arn))),
                false => Err(refusal),
            };
            self.router.fanout().destination(("captured", arn), make)
        })
    }
}
