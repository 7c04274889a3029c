//! The Scheduler API, scheduled rules, and the virtual clock.
//!
//! A schedule is stored as the request that made it, and only what a fire needs stays in memory. A
//! change is written under one lock and synced after it, so calls at the same time share their syncs.

mod clock;
mod document;
mod files;
mod groups;
mod schedules;
mod target;
mod universal;

use std::collections::BTreeMap;
use std::io;
use std::sync::Arc;

use axum::Router;
use axum::routing::get;
use parking_lot::Mutex;
use serde_json::Value;
use shiwake_bus::Resources;
use shiwake_scheduler::{Fault, Scheduler, Syntax, Timing, When};

use crate::Server;
use crate::targets::Targets;
use crate::wire::{ApiError, Json, Page, Query, Result, check};
use document::Document;
pub(crate) use files::plan;
pub(crate) use groups::with_tags;

pub(crate) struct Schedules {
    pub(crate) scheduler: Scheduler,
    /// Those that come from files, by `GROUP/NAME`. Each change holds this lock.
    from_files: Mutex<BTreeMap<String, Document>>,
}

impl Schedules {
    /// Loads what is stored. Nothing fires until the scheduler is started.
    pub(crate) fn load(
        router: &shiwake_bus::Router,
        resources: &Resources,
        targets: &Arc<Targets>,
    ) -> io::Result<Self> {
        let (own_router, targets) = (router.clone(), Arc::clone(targets));
        let read = move |stored: &[u8]| {
            let document = Document::read(stored).map_err(|error| Fault::of("document", error))?;
            document.request.definition(&own_router, |id, arn, options| {
                Ok(targets.stored_slot(id, arn, options))
            })
        };
        let scheduler = Scheduler::load(router.clone(), resources.clone(), read)?;
        Ok(Self { scheduler, from_files: Mutex::default() })
    }
}

pub(crate) fn routes(server: &Server) -> Router<Server> {
    let schedule = get(schedules::get).post(schedules::create).put(schedules::update);
    let routes = Router::new()
        .route("/schedules", get(schedules::list))
        .route("/schedules/{name}", schedule.delete(schedules::delete))
        .route("/schedule-groups", get(groups::list))
        .route(
            "/schedule-groups/{name}",
            get(groups::get).post(groups::create).delete(groups::delete),
        );
    if server.settings.clock.is_manual() { routes.merge(clock::routes()) } else { routes }
}

type Reply = Result<Json<Value>>;

async fn look(
    server: Server,
    work: impl FnOnce(&Server) -> Result<Value> + Send + 'static,
) -> Reply {
    server.blocking(work).await.map(Json::without_nulls)
}

/// Replies once what `work` has written is safe.
async fn change(
    server: Server,
    work: impl FnOnce(&Server) -> Result<Value> + Send + 'static,
) -> Reply {
    look(server, |server| {
        let reply = work(server)?;
        server.resources.sync()?;
        Ok(reply)
    })
    .await
}

/// The page and the name prefix of a request for a list.
fn listing(query: &Query) -> Result<(Page, &str)> {
    let prefix = query.get("NamePrefix");
    check::name("namePrefix", prefix, shiwake_scheduler::MAX_NAME)?;
    let page = Page::new("maxResults", query.number("MaxResults")?, query.get("NextToken"))?;
    Ok((page, prefix.unwrap_or_default()))
}

fn rule_timing(expression: &str) -> Result<When, Fault> {
    Timing { expression, syntax: Syntax::Rule, ..Timing::default() }.check()
}

/// Checks the `ScheduleExpression` of a rule, before anything is stored.
pub(crate) fn check_rule_schedule(expression: &str) -> Result<()> {
    let refusal = |fault| explained("Parameter ScheduleExpression is not valid.", fault);
    rule_timing(expression).map(drop).map_err(refusal)
}

/// AWS's own words, and then the cause, which AWS keeps to itself.
fn explained(message: &str, fault: Fault) -> ApiError {
    let cause = match fault {
        Fault::Expression(cause) => cause.to_string(),
        other => other.to_string(),
    };
    ApiError::invalid(format!("{message} Reason: {cause}"))
}

/// Starts, changes or ends the schedule of a rule on the default bus, whose route is in place. It is
/// called after each change to such a rule, with `None` for one that is disabled or deleted, and for
/// each stored one at the start. It may block.
pub(crate) fn set_rule_schedule(
    server: &Server,
    rule: &str,
    expression: Option<&str>,
) -> io::Result<()> {
    let when = expression.map(rule_timing).transpose().map_err(io::Error::other)?;
    server.schedules.scheduler.set_rule(rule, when)
}
