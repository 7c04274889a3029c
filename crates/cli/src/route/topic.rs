//! `shiwake route --from kafka://…`, which runs until a signal.

use std::collections::BTreeMap;
use std::path::Path;
use std::{fs, io, thread};

use anyhow::{Context, Result};
use shiwake_bus::Router;
use shiwake_config::{Config, Secret};
use shiwake_pipes::kafka::{Intake, Notice, Tally, Topic};
use shiwake_runtime::Builder;
use tokio::runtime::Runtime;
use tokio::sync::mpsc;

use super::intake::Counts;
use super::{Monitor, open};
use crate::args::{RouteArgs, TopicArgs};
use crate::console::Console;

/// What the members' threads tell the main one.
enum Word {
    Note(String),
    Failure(String),
    Left(io::Result<()>),
}

pub(super) fn run(
    args: &RouteArgs,
    config: Config,
    bus: &str,
    engine: Builder,
    console: &Console,
) -> Result<()> {
    let (topic, deployment) = (topic(&args.topic, &config)?, &args.rules.deployment);
    let builder = Router::on_disk(&args.data.folder).max_data(args.max_data.as_u64()).rules(engine);
    let builder = builder.account(deployment.account()).region(deployment.region());
    Runtime::new()?.block_on(async {
        let router = open(builder, config, console)?;
        let (rules, mut monitor) =
            (router.rules(bus)?, Monitor::new(&router, &args.data, console)?);
        let (say, mut words) = mpsc::unbounded_channel();
        let notices = say.clone();
        let intake = Intake::new(&router, topic, move |notice| {
            let is_failure = matches!(notice, Notice::Invalid(_) | Notice::Gap(_));
            drop(
                notices
                    .send(if is_failure { Word::Failure } else { Word::Note }(notice.to_string())),
            );
        });
        let mut members = args.events.threads.map_or(1, u16::from);
        for _ in 0..members {
            let matcher =
                if args.events.trust_input { rules.trusting_matcher() } else { rules.matcher() };
            let (intake, say) = (intake.clone(), say.clone());
            thread::Builder::new()
                .spawn(move || say.send(Word::Left(intake.run(matcher))).is_ok())?;
        }

        // The first signal lets the members commit and leave. The second does not wait for that.
        let mut patience = 2;
        while members > 0 && patience > 0 {
            match monitor.until(words.recv()).await.flatten() {
                Some(Word::Note(text)) => console.note(text),
                Some(Word::Failure(text)) => console.fail([text]),
                Some(Word::Left(result)) => {
                    result.unwrap_or_else(|error| console.fail([format!("{error}; stopping")]));
                    members -= 1;
                    intake.stop();
                }
                None => {
                    patience -= 1;
                    intake.stop();
                }
            }
        }
        let Tally { matched, unmatched, invalid } = intake.tally();
        monitor.finish(Some(&Counts { matched, unmatched, invalid })).await;
        Ok(())
    })
}

fn topic(args: &TopicArgs, config: &Config) -> Result<Topic> {
    let (from, group) =
        args.from.as_ref().zip(args.group.as_ref()).context("give --from and --group")?;
    let mut targets =
        config.rules().iter().filter(|rule| rule.enabled).flat_map(|rule| &rule.targets);
    anyhow::ensure!(
        !targets.any(|target| *target.to == **from && target.options().input.is_none()),
        "{from} is also a target, so its events would go round for ever"
    );
    let mut properties = match &args.kafka_config {
        Some(path) => read_properties(path).with_context(|| path.display().to_string())?,
        None => BTreeMap::new(),
    };
    properties.extend(args.properties.iter().map(|(name, it)| (name.clone(), Secret::new(&**it))));
    Ok(Topic::new(from, group, &properties)?)
}

fn read_properties(path: &Path) -> Result<BTreeMap<String, Secret>> {
    let text = fs::read_to_string(path)?;
    let lines = text.lines().map(str::trim).zip(1..);
    let property = |(line, number): (&str, usize)| {
        let (name, value) =
            line.split_once('=').with_context(|| format!("line {number}: expected NAME=VALUE"))?;
        Ok((name.trim().into(), Secret::new(value.trim())))
    };
    lines.filter(|(line, _)| !line.is_empty() && !line.starts_with('#')).map(property).collect()
}
