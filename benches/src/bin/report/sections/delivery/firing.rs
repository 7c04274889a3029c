//! The timer within a program: what a fire costs, and how late it comes.

use std::sync::{Arc, mpsc};
use std::time::Duration;

use anyhow::{Result, ensure};
use jiff::{Timestamp, ToSpan};
use shiwake_benches::{Contestant, Pass, race};
use shiwake_bus::config::{Config, Input, Options as TargetOptions, Schedule, Target};
use shiwake_bus::fanout::{self, Clock, from_fn};
use shiwake_bus::{Resources, Router};
use shiwake_scheduler::{Definition, Scheduler};
use tempfile::TempDir;
use tokio::runtime::Runtime;

use super::schedules::{STORED, daily, input};
use super::scratch;
use crate::options::Options;
use crate::sections::percentile;
use crate::table::{Table, at_most, count, figure, judged, millis};

const EACH_MINUTE: usize = 1000;
const MINUTES: u64 = 10;
const BURST: usize = 10_000;
const BURSTS: usize = 3;

/// A scheduler with its own data folder.
struct Timer {
    router: Router,
    scheduler: Scheduler,
    _folder: TempDir,
}

impl Timer {
    fn new(clock: Clock, target: impl fanout::Target) -> Result<Self> {
        let folder = scratch()?;
        let builder = Router::on_disk(folder.path()).clock(clock).target("sink", target);
        let router = builder.open(Config::default())?;
        let scheduler = Scheduler::new(router.clone(), Resources::on_disk(folder.path())?);
        Ok(Self { router, scheduler, _folder: folder })
    }

    fn put(&self, group: &str, many: usize, expression: impl Fn(usize) -> String) -> Result<()> {
        (0..many).try_for_each(|number| {
            let options =
                TargetOptions { input: Some(Input::Constant(input(number))), ..Default::default() };
            let schedule = Schedule::new(
                "any",
                &expression(number),
                Target::with_options("app:sink", options),
            );
            let definition = Definition::of(&schedule, &self.router)?;
            Ok(self.scheduler.put(&format!("{group}/{number}"), definition, Some(Vec::new()))?)
        })
    }

    fn close(self, runtime: &Runtime) -> Result<()> {
        runtime.block_on(self.scheduler.close())?;
        Ok(runtime.block_on(self.router.close())?)
    }
}

pub(crate) fn run(options: &Options) -> Result<Vec<Table>> {
    let runtime = Runtime::new()?;
    let _inside = runtime.enter();
    Ok(vec![cost(options, &runtime)?, burst(&runtime)?])
}

fn cost(options: &Options, runtime: &Runtime) -> Result<Table> {
    let mut table = Table::new(
        "The cost of a fire",
        "Microseconds for each fire, with its journal entry, its delivery to a function and the \
         stored progress. In each minute of a virtual clock 1,000 cron schedules fire: the same ones, \
         or others each time. With many stored, a fire should cost at most twice as much.",
        ["Stored", "Microseconds", "Ratio"],
    );
    let stored = options.scaled(STORED).next_multiple_of(EACH_MINUTE).max(2 * EACH_MINUTE);
    let timer = || Timer::new(Clock::manual(Timestamp::UNIX_EPOCH), from_fn(|_| Ok(())));
    let (few, many) = (timer()?, timer()?);
    few.put("few", EACH_MINUTE, |_| "cron(* * * * ? *)".into())?;
    many.put("many", stored, |number| daily(number % (stored / EACH_MINUTE)))?;

    let contestant = |timer: &Timer| {
        let scheduler = timer.scheduler.clone();
        Contestant::new(move || {
            Pass::time(MINUTES as usize * EACH_MINUTE, || {
                let scheduler = scheduler.clone();
                runtime.block_on(runtime.spawn(async move {
                    // A minute in which none fires does not count.
                    let mut fires = 0;
                    while fires < MINUTES as usize * EACH_MINUTE {
                        fires += scheduler.advance(Duration::from_mins(1)).await? as usize;
                    }
                    Ok(fires)
                }))?
            })
        })
    };
    let [with_few, with_many] = race(options.budget, [contestant(&few), contestant(&many)])?;
    ensure!(with_few.count == with_many.count, "the numbers of fires differ");
    table.row(&count(EACH_MINUTE), [figure(with_few.nanos() / 1e3)]);
    let ratio = at_most(with_many.nanos() / with_few.nanos(), 2.0);
    table.row(&count(stored), [figure(with_many.nanos() / 1e3), ratio]);
    few.close(runtime).and(many.close(runtime)).map(|()| table)
}

fn burst(runtime: &Runtime) -> Result<Table> {
    let mut table = Table::new(
        "10,000 due in one second",
        "Milliseconds from the scheduled time to the target, on the system's clock, over three such \
         seconds. None may be early, and the p99 should be under 250. The floor is a sleeping tokio \
         task for each, which stores and sends nothing.",
        ["Timer", "Early", "Median", "p99", "Latest"],
    );
    let (sender, arrivals) = mpsc::channel();
    let arrive = Arc::new(move || _ = sender.send(Timestamp::now()));
    let mut measure = |name, plan: &dyn Fn(Timestamp) -> Result<()>| {
        let (mut early, mut delays) = (0, Vec::new());
        for _ in 0..BURSTS {
            let due = Timestamp::from_second(Timestamp::now().as_second())? + 2.seconds();
            plan(due)?;
            ensure!(Timestamp::now() < due, "the schedules were not made in time");
            for _ in 0..BURST {
                let delay = arrivals.recv_timeout(Duration::from_secs(60))?.duration_since(due);
                early += usize::from(delay.is_negative());
                delays.push(delay.unsigned_abs());
            }
        }
        let [median, p99, latest] = [50, 99, 100].map(|percent| percentile(&mut delays, percent));
        let p99 = judged(millis(p99), p99 < Duration::from_millis(250));
        table.row(name, [judged(count(early), early == 0), millis(median), p99, millis(latest)]);
        anyhow::Ok(())
    };
    measure("floor", &|due| {
        for arrive in std::iter::repeat_n(Arc::clone(&arrive), BURST) {
            runtime.spawn(async move {
                Clock::default().sleep_until(due).await;
                arrive();
            });
        }
        Ok(())
    })?;
    let timer = Timer::new(
        Clock::default(),
        from_fn(move |_| {
            arrive();
            Ok(())
        }),
    )?;
    timer.scheduler.start();
    measure("shiwake", &|due| {
        timer.put("burst", BURST, |_| due.strftime("at(%FT%T)").to_string())
    })?;
    timer.close(runtime).map(|()| table)
}
