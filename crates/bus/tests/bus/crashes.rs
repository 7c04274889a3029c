//! `kill -9` under load. The test runs itself as the process to kill.

use std::collections::HashSet;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;
use std::{env, fs, thread};

use shiwake_bus::fanout::{
    BatchLimits, ErrorCode, Failure, FileTarget, Message, Outcomes, Target, async_trait,
};
use shiwake_bus::{Entry, Filter, Router};

use crate::config;

const KILLS: u64 = 50;
const BATCH: u64 = 20;
/// Set for the process to kill: the first number that it publishes.
const FIRST: &str = "SHIWAKE_TEST_FIRST";

/// Writes what it accepts to a file, and is slow, unreliable and choosy.
struct Moody {
    file: FileTarget,
    is_calm: bool,
}

#[async_trait]
impl Target for Moody {
    fn limits(&self) -> BatchLimits {
        BatchLimits { messages: 100, ..BatchLimits::default() }
    }

    async fn send(&self, batch: &[Message<'_>]) -> Outcomes {
        if !self.is_calm {
            tokio::time::sleep(Duration::from_millis(fastrand::u64(..20))).await;
        }
        let outcome = |message: &Message<'_>| match message.event.id.0 % 10 {
            0 => Err(Failure::permanent(ErrorCode::InvalidParameter, "never")),
            _ if !self.is_calm && fastrand::bool() => {
                Err(Failure::transient(ErrorCode::Throttling, "later"))
            }
            _ => Ok(None),
        };
        let outcomes: Vec<_> = batch.iter().map(outcome).collect();
        let taken: Vec<_> = batch
            .iter()
            .zip(&outcomes)
            .filter(|(_, outcome)| outcome.is_ok())
            .map(|(message, _)| *message)
            .collect();
        assert_eq!(self.file.send(&taken).await, Outcomes::Delivered);
        Outcomes::Each(outcomes)
    }
}

fn open(folder: &Path, is_calm: bool) -> Router {
    let at = folder.display();
    let rules = format!(
        "
- name: all
  all_events: true
  targets:
  - {{id: plain, to: 'file:{at}/plain', input_path: $.detail}}
  - {{id: moody, to: 'app:moody', input_path: $.detail}}
  - {{id: onward, to: 'bus:topic'}}
- {{name: all, bus: topic, all_events: true, targets: [{{id: far, to: 'file:{at}/far', input_path: $.detail}}]}}"
    );
    let moody = Moody { file: FileTarget::new(folder.join("moody")), is_calm };
    Router::on_disk(folder.join("data")).target("moody", moody).open(config(&rules)).unwrap()
}

/// Prints the first number of each batch that has been accepted.
async fn publish_until_killed(first: u64) {
    let router = open(&env::current_dir().unwrap(), false);
    println!("\nready");
    let publishers = (0..3).map(|lane| {
        let mut publisher = router.publisher("default").unwrap();
        tokio::spawn(async move {
            for start in (first + lane * BATCH..).step_by(3 * BATCH as usize) {
                let entry = |number| Entry::new("test", "Count", format!(r#"{{"n":{number}}}"#));
                let entries: Vec<_> = (start..start + BATCH).map(entry).collect();
                assert!(publisher.publish(&entries).await.unwrap().iter().all(Result::is_ok));
                println!("accepted {start} ");
                tokio::time::sleep(Duration::from_millis(2)).await;
            }
        })
    });
    for publisher in publishers.collect::<Vec<_>>() {
        publisher.await.unwrap();
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn every_accepted_event_reaches_every_target_or_the_dead_letters() {
    if let Ok(first) = env::var(FIRST) {
        return publish_until_killed(first.parse().unwrap()).await;
    }
    let folder = tempfile::tempdir().unwrap();
    let mut random = fastrand::Rng::with_seed(9);
    let mut accepted = Vec::new();
    for round in 0..KILLS {
        let mut child = Command::new(env::current_exe().unwrap())
            .args(["crashes::", "--nocapture"])
            .env(FIRST, (round << 32).to_string())
            .current_dir(folder.path())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let mut lines = BufReader::new(child.stdout.take().unwrap()).lines().map(Result::unwrap);
        // Some die as they start, most before their first checkpoint, and some around a later one.
        if round % 10 != 9 {
            assert!(lines.any(|line| line == "ready"));
        }
        let life = if round % 4 == 0 { random.u64(480..1100) } else { random.u64(..100) };
        thread::sleep(Duration::from_millis(life));
        assert!(child.try_wait().unwrap().is_none(), "it ended by itself");
        child.kill().unwrap();
        child.wait().unwrap();
        let starts = lines.filter_map(|line| {
            line.strip_prefix("accepted ")?.strip_suffix(' ')?.parse::<u64>().ok()
        });
        accepted.extend(starts.flat_map(|start| start..start + BATCH));
    }
    let router = open(folder.path(), true);
    router.drain().await;
    router.close().await.unwrap();

    let number =
        |text: &str| text.rsplit_once(r#"{"n":"#)?.1.split_once('}')?.0.parse::<u64>().ok();
    let mut dead = HashSet::new();
    let listed = router.dead_letters().list(&Filter::default(), |letter, _| {
        assert_eq!((&*letter.target, &*letter.error_message), ("moody", "never"));
        dead.extend(number(letter.event.unwrap().get()));
        Ok(())
    });
    listed.unwrap();
    assert!(accepted.len() > 1000 && !dead.is_empty(), "there was no load");
    for target in ["plain", "moody", "far"] {
        let lines: Vec<_> = fs::read_to_string(folder.path().join(target))
            .unwrap()
            .lines()
            .filter_map(number)
            .collect();
        let arrived: HashSet<_> = lines.iter().collect();
        let is_lost = |number: &&u64| {
            !(arrived.contains(number) || target == "moody" && dead.contains(number))
        };
        assert_eq!(accepted.iter().filter(is_lost).count(), 0, "lost on the way to {target}");
        println!("{target}: {} accepted, {} repeats", accepted.len(), lines.len() - arrived.len());
    }
}
