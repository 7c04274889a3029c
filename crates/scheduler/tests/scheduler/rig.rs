//! A scheduler on a router whose targets note what they get, and when.

use std::sync::Arc;

use jiff::Timestamp;
use parking_lot::Mutex;
use shiwake_bus::{Filter, Letter, Resources, Router};
use shiwake_config::{Config, Input, Options, Rule, Schedule, Target};
use shiwake_fanout::{Clock, ErrorCode, Failure, from_fn};
use shiwake_scheduler::{Definition, Fault, Scheduler, duration};
use tempfile::TempDir;

/// A Sunday.
pub(crate) const START: &str = "2026-03-01T00:00:00Z";
pub(crate) const TIME: &str = "<aws.scheduler.scheduled-time>";

type Log = Arc<Mutex<Vec<(Timestamp, String)>>>;

pub(crate) struct Rig {
    pub(crate) clock: Clock,
    pub(crate) router: Router,
    pub(crate) scheduler: Scheduler,
    resources: Resources,
    folder: TempDir,
    log: Log,
}

pub(crate) fn time(text: &str) -> Timestamp {
    text.parse().unwrap()
}

pub(crate) fn target(to: &str, input: &str) -> Target {
    let input = Some(Input::Constant(input.into()));
    Target::with_options(to, Options { input, ..Options::default() })
}

/// One that sends its scheduled time.
pub(crate) fn schedule(name: &str, expression: &str) -> Schedule {
    Schedule::new(name, expression, target("app:up", TIME))
}

/// The tests' documents are an expression, an address and an input, a line each.
fn read(document: &[u8], router: &Router) -> Result<Definition, Fault> {
    let lines = Vec::from_iter(str::from_utf8(document).unwrap().lines());
    let schedule = Schedule::new("any", lines[0], target(lines[1], lines[2]));
    Ok(Definition { deletes_itself: true, ..Definition::of(&schedule, router)? })
}

impl Rig {
    /// `app:up` takes all. `app:flaky` fails each payload that does not end with 3.
    pub(crate) fn new() -> Self {
        Self::open(TempDir::new().unwrap(), Resources::in_memory(), START, &[])
    }

    fn open(folder: TempDir, resources: Resources, now: &str, schedules: &[Schedule]) -> Self {
        let (clock, log) = (Clock::manual(time(now)), Log::default());
        let target = |accepts: fn(&str) -> bool| {
            let (clock, log) = (clock.clone(), log.clone());
            from_fn(move |message| {
                let payload = str::from_utf8(message.payload()).unwrap();
                log.lock().push((clock.now(), payload.into()));
                accepts(payload).ok_or(Failure::transient(ErrorCode::Throttling, "busy"))
            })
        };
        let mut config = Config::default();
        config.push(Rule::new("on", r#"{"source":["shop"]}"#).on_bus("first").to("bus:second"));
        config.push(Rule::new("out", r#"{"source":["shop"]}"#).on_bus("second").to("app:up"));
        let builder = Router::on_disk(folder.path()).clock(clock.clone());
        let builder = builder.target("up", target(|_| true));
        let builder = builder.target("flaky", target(|payload| payload.ends_with('3')));
        let router = builder.prepare(config).unwrap();
        let own = router.clone();
        let scheduler =
            Scheduler::load(router.clone(), resources.clone(), move |text| read(text, &own))
                .unwrap();
        let rig = Self { clock, router, scheduler, resources, folder, log };
        schedules.iter().for_each(|schedule| rig.put(schedule));
        rig.router.start().unwrap();
        rig
    }

    /// Stops, and starts again at `now` with these schedules and the stored ones.
    pub(crate) async fn restart(self, now: &str, schedules: &[Schedule]) -> Self {
        self.scheduler.close().await.unwrap();
        self.router.close().await.unwrap();
        Self::open(self.folder, self.resources, now, schedules)
    }

    pub(crate) fn put(&self, schedule: &Schedule) {
        let definition = Definition::of(schedule, &self.router).unwrap();
        self.scheduler.put(&format!("default/{}", schedule.name), definition, None).unwrap();
    }

    /// Adds one that is stored, and deletes itself.
    pub(crate) fn store(&self, name: &str, lines: [&str; 3]) {
        let document = lines.join("\n").into_bytes();
        self.scheduler.put(name, read(&document, &self.router).unwrap(), Some(document)).unwrap();
    }

    /// Each call on the way, with the time at which it came.
    pub(crate) async fn calls(&self, by: &str) -> Vec<(Timestamp, String)> {
        self.scheduler.advance(duration(by, self.clock.now()).unwrap()).await.unwrap();
        self.logged()
    }

    pub(crate) fn logged(&self) -> Vec<(Timestamp, String)> {
        std::mem::take(&mut self.log.lock())
    }

    pub(crate) async fn advance(&self, by: &str) -> Vec<String> {
        self.calls(by).await.into_iter().map(|(_, payload)| payload).collect()
    }

    /// The rule and the code of each dead letter.
    pub(crate) fn letters(&self) -> Vec<String> {
        let mut letters = Vec::new();
        let note = |letter: &Letter<'_>, _: &[u8]| {
            letters.push(format!("{} {}", letter.rule, letter.error_code));
            Ok(())
        };
        self.router.dead_letters().list(&Filter::default(), note).unwrap();
        letters
    }
}

pub(crate) const NOTHING: [&str; 0] = [];
