//! Replays. Each runs as a task, notes how far it has come, and goes on from there after a restart.

use std::io;
use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use shiwake_bus::{Durability, Error};
use tokio::task::spawn_blocking;
use tokio::time::{sleep, timeout};

use super::table::Row;
use super::{Listing, Named, archives, buses, part};
use crate::Server;
use crate::wire::{ApiError, Code, Epoch, Result, check, parse_arn};

const MAX_ACTIVE: usize = 10;
/// The events between two syncs, unless the archive's blocks are larger.
const BATCH_BYTES: usize = 1 << 20;
const PAUSE: Duration = Duration::from_millis(10);
/// The wait while stored data is at its bound.
const FULL_PAUSE: Duration = Duration::from_millis(500);
/// How long a replay waits for events that are on their way to its archive.
const CATCH_UP: Duration = Duration::from_secs(2);

#[derive(Clone, Deserialize, Serialize)]
pub(super) struct Replay {
    archive: String,
    bus: String,
    description: Option<String>,
    rule_arns: Option<Vec<String>>,
    from: Epoch,
    until: Epoch,
    state: State,
    reason: Option<String>,
    last_replayed: Option<Epoch>,
    started: Epoch,
    ended: Option<Epoch>,
}

#[derive(Clone, Copy, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "UPPERCASE")]
enum State {
    Starting,
    Running,
    Cancelling,
    Completed,
    Cancelled,
    Failed,
}

impl Row for Replay {
    const TABLE: &str = "events.replays.1";
    const KIND: &str = "Replay";
}

impl Replay {
    fn describe(&self, server: &Server, name: &str) -> Value {
        json!({
            "ReplayName": name,
            "ReplayArn": server.arn("events", format_args!("replay/{name}")),
            "Description": self.description,
            "State": self.state,
            "StateReason": self.reason,
            "EventSourceArn": archives::arn(server, &self.archive),
            "Destination": {"Arn": buses::arn(server, &self.bus), "FilterArns": self.rule_arns},
            "EventStartTime": self.from,
            "EventEndTime": self.until,
            "EventLastReplayedTime": self.last_replayed,
            "ReplayStartTime": self.started,
            "ReplayEndTime": self.ended,
        })
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub(super) struct Request {
    replay_name: Option<String>,
    description: Option<String>,
    event_source_arn: Option<String>,
    event_start_time: Option<Epoch>,
    event_end_time: Option<Epoch>,
    destination: Option<Destination>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Destination {
    arn: Option<String>,
    filter_arns: Option<Vec<String>>,
}

pub(super) fn start(server: &Server, request: Request) -> Result<Value> {
    let name = check::required_name("replayName", request.replay_name, 64)?;
    let source = check::required("eventSourceArn", request.event_source_arn)?;
    let Destination { arn, filter_arns } = check::required("destination", request.destination)?;
    check::length("description", request.description.as_deref(), 0..=512)?;
    let replay = Replay {
        archive: server.own(parse_arn(&source)?, "events", "archive/").unwrap_or(&source).into(),
        bus: buses::name(server, Some(&check::required("destination.arn", arn)?)).into(),
        description: request.description,
        rule_arns: filter_arns,
        from: check::required("eventStartTime", request.event_start_time)?,
        until: check::required("eventEndTime", request.event_end_time)?,
        state: State::Starting,
        reason: None,
        last_replayed: None,
        started: Epoch(server.now()),
        ended: None,
    };
    let invalid = |member, reason| {
        ApiError::invalid(format!("Parameter {member} is not valid. Reason: {reason}"))
    };
    if replay.from >= replay.until {
        return Err(invalid("EventEndTime", "EventStartTime must be before EventEndTime."));
    }

    let mut catalog = server.events.catalog.write();
    catalog.buses.get(&replay.bus)?;
    if catalog.archives.get(&replay.archive)?.bus != replay.bus {
        return Err(invalid("Destination.Arn", "Cross event bus replay is not permitted."));
    }
    for arn in replay.rule_arns.iter().flatten() {
        let rule = arn.rsplit('/').next().unwrap_or_default();
        if *arn != server.router.rule_arn(&replay.bus, rule) {
            return Err(invalid(
                "Destination.FilterArns",
                "Each must be a rule of the archive's bus.",
            ));
        }
        catalog.rule(&replay.bus, rule)?;
    }
    catalog.replays.check_is_free(&name)?;
    if catalog.replays.rows.values().filter(|other| other.ended.is_none()).count() >= MAX_ACTIVE {
        return Err(ApiError::new(
            Code::LimitExceeded,
            format!("{MAX_ACTIVE} replays are active."),
        ));
    }
    catalog.replays.put(server, &name, replay.clone())?;
    spawn(server, &name, &replay);
    Ok(part(replay.describe(server, &name), &["ReplayArn", "State", "ReplayStartTime"]))
}

pub(super) fn cancel(server: &Server, request: Named) -> Result<Value> {
    let name = check::required("replayName", request.name)?;
    let replays = &mut server.events.catalog.write().replays;
    let replay = replays.get(&name)?.clone();
    if !matches!(replay.state, State::Starting | State::Running) {
        let message = format!("Replay {name} is not in a valid state for this operation.");
        return Err(ApiError::new(Code::Other("IllegalStatusException"), message));
    }
    replays.put(server, &name, Replay { state: State::Cancelling, ..replay })?;
    Ok(part(replays.get(&name)?.describe(server, &name), &["ReplayArn", "State"]))
}

pub(super) fn describe(server: &Server, request: Named) -> Result<Value> {
    let name = check::required("replayName", request.name)?;
    Ok(server.events.catalog.read().replays.get(&name)?.describe(server, &name))
}

pub(super) fn list(server: &Server, request: Listing) -> Result<Value> {
    request.reply("Replays", &server.events.catalog.read().replays.rows, |name, replay| {
        let listed = replay.describe(server, name);
        let is_selected =
            request.selects(listed["State"].as_str()?, listed["EventSourceArn"].as_str()?);
        is_selected.then_some(listed)
    })
}

pub(super) fn resume(server: &Server) {
    for (name, replay) in &server.events.catalog.read().replays.rows {
        if replay.ended.is_none() {
            spawn(server, name, replay);
        }
    }
}

fn spawn(server: &Server, name: &str, replay: &Replay) {
    let task = Task { server: server.clone(), name: name.into(), replay: replay.clone() };
    tokio::spawn(server.stopping.clone().run_until_cancelled_owned(task.run()));
}

struct Task {
    server: Server,
    name: String,
    /// As it was when the task began.
    replay: Replay,
}

impl Task {
    async fn run(self) {
        let failure = self.send_all().await.err();
        if let Some(cause) = &failure {
            tracing::error!(replay = self.name, %cause, "a replay failed");
        }
        let now = Epoch(self.server.now());
        let ended = self.note(move |replay| {
            replay.ended = Some(now);
            (replay.state, replay.reason) = match (replay.state, failure) {
                (State::Cancelling, _) => (State::Cancelled, None),
                (_, Some(cause)) => (State::Failed, Some(cause.to_string())),
                (_, None) => (State::Completed, None),
            };
        });
        // If this is not stored, the next start goes on with the replay.
        drop(ended.await);
    }

    /// Changes the stored replay, and returns whether it is to go on. It is not synced: if the change
    /// is lost, some events are only replayed again.
    async fn note(&self, change: impl FnOnce(&mut Replay) + Send + 'static) -> io::Result<bool> {
        let (server, name) = (self.server.clone(), self.name.clone());
        let note = spawn_blocking(move || {
            let replays = &mut server.events.catalog.write().replays;
            let mut replay = replays.rows[&name].clone();
            if replay.state == State::Starting {
                replay.state = State::Running;
            }
            change(&mut replay);
            let goes_on = replay.state == State::Running;
            replays.write(&server, &name, replay, Durability::Written).map(|()| goes_on)
        });
        note.await?
    }

    async fn send_all(&self) -> Result<(), Error> {
        let Self { server, name, replay } = self;
        self.let_archive_catch_up().await;
        // Inside a minute there is no order, so one that was begun is done again.
        let minute =
            |Epoch(time)| Timestamp::from_second(time.as_second().div_euclid(60) * 60).ok();
        let from =
            replay.last_replayed.and_then(minute).map_or(replay.from.0, |at| at.max(replay.from.0));
        let (selecting, archive, times) =
            (server.clone(), replay.archive.clone(), from..replay.until.0);
        let blocks = spawn_blocking(move || {
            let archive = selecting.events.catalog.read().archived.get(&archive).cloned();
            archive.ok_or_else(|| io::Error::other("the archive has been deleted"))?.select(times)
        });
        let mut blocks = blocks.await.map_err(io::Error::from)??;
        let mut publisher = server.router.publisher(&replay.bus)?;
        let rule_arns = replay.rule_arns.as_deref().unwrap_or_default();

        let mut latest = replay.last_replayed;
        while self.note(move |replay| replay.last_replayed = latest).await? {
            let read = spawn_blocking(move || (next_batch(&mut blocks), blocks));
            let batch;
            (batch, blocks) = read.await.map_err(io::Error::from)?;
            let (times, events): (Vec<_>, Vec<_>) = batch?.into_iter().unzip();
            if events.is_empty() {
                break;
            }
            // Asked first, as a batch that is refused half way would be sent twice in part.
            while let Err(error) = match server.router.check_room() {
                Ok(()) => publisher.replay(&events, name, rule_arns).await.map(drop),
                full => full,
            } {
                let Error::Full { .. } = error else { return Err(error) };
                sleep(FULL_PAUSE).await;
                if !self.note(|_| {}).await? {
                    return Ok(());
                }
            }
            latest = latest.max(times.into_iter().max().map(Epoch));
        }
        Ok(())
    }

    /// An event that was put just before the replay began should be in it.
    async fn let_archive_catch_up(&self) {
        let rule = archives::rule_name(&self.replay.archive);
        let Some(route) = self.server.router.fanout().route(&self.replay.bus, &rule) else {
            return;
        };
        let caught_up = async {
            while route.slots.iter().any(|slot| slot.destination.status().is_busy) {
                sleep(PAUSE).await;
            }
        };
        drop(timeout(CATCH_UP, caught_up).await);
    }
}

fn next_batch<T: AsRef<[u8]>>(
    blocks: &mut impl Iterator<Item = io::Result<Vec<(Timestamp, T)>>>,
) -> io::Result<Vec<(Timestamp, T)>> {
    let (mut batch, mut bytes) = (Vec::new(), 0);
    while bytes < BATCH_BYTES
        && let Some(block) = blocks.next().transpose()?
    {
        bytes += block.iter().map(|(_, event)| event.as_ref().len()).sum::<usize>();
        batch.extend(block);
    }
    Ok(batch)
}
