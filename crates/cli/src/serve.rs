//! `shiwake serve`.

use std::collections::BTreeMap;
use std::io::{self, IsTerminal};
use std::time::Duration;
use std::{env, fs};

use anyhow::{Context, Result, bail};
use shiwake_config::Secret;
use shiwake_fanout::remote::AwsEndpoints;
use shiwake_runtime::RuleSet;
use shiwake_server::{Access, Door, Error, Reach, Server, Settings, Tls};
use tokio::runtime::Runtime;
use tokio::task::block_in_place;
use tracing_subscriber::EnvFilter;

use crate::args::{AccessArgs, LogFormat, ServeArgs, ServedRuleArgs};
use crate::console::Console;
use crate::rules;
use crate::signals::{Hangups, Signals};

/// Libraries may log what we keep secret, such as a target's URL.
const DEFAULT_LOG: &str = "off,shiwake=info";

pub(crate) fn run(args: &ServeArgs, console: &Console) -> Result<()> {
    start_log(args.log_format)?;
    // The usual limit of 1,024 descriptors is less than the connections alone.
    #[cfg(unix)]
    drop(rlimit::increase_nofile_limit(u64::MAX));
    let access = access(&args.access)?;
    let runtime = Runtime::new()?;
    let served = runtime.block_on(async {
        let (mut signals, hangups) = (Signals::new()?, Hangups::new()?);
        let door = Door::bind(args.listen, access).await?;
        let files = rules::read(&args.rules.files, &args.rules.deployment);
        // The URL is the first line, though a `stdout:` target may have work from the start.
        let hold_deliveries = io::stdout().lock();
        let server = Server::open(settings(args), files).map_err(|error| match error {
            Error::Files(problems) => rules::refuse(problems, console),
            other => other.into(),
        })?;
        tracing::info!(url = door.url(), console = door.url() + "/console", "listening");
        console.print(format!("{}\n", door.url()).as_bytes());
        drop(hold_deliveries);

        let stop = async {
            tokio::select! {
                () = signals.next() => tracing::info!("stopping"),
                never = reload_on(hangups, &server, &args.rules) => never,
            }
        };
        // Only `stop` runs on this thread, so a long reload holds up no request.
        let (tell, told) = tokio::sync::oneshot::channel::<()>();
        let serving = server.clone();
        let serving = tokio::spawn(async move {
            door.serve(&serving, async { drop(told.await) }).await;
            serving.close().await
        });
        stop.await;
        drop(tell);
        tokio::select! {
            closed = serving => if let Err(error) = closed? {
                console.fail([error]);
            },
            () = signals.next() => console.fail(["stopped at once; some events may be delivered again"]),
        }
        Ok(())
    });
    runtime.shutdown_background();
    served
}

async fn reload_on(mut hangups: Hangups, server: &Server, args: &ServedRuleArgs) -> ! {
    loop {
        hangups.next().await;
        match block_in_place(|| server.reload(rules::read(&args.files, &args.deployment))) {
            Ok(()) => tracing::info!("reloaded"),
            Err(error) => {
                error.to_string().lines().for_each(|problem| tracing::error!(problem, "bad file"));
                tracing::error!("not reloaded; the old resources go on");
            }
        }
    }
}

fn start_log(format: LogFormat) -> Result<()> {
    let filter = match env::var("SHIWAKE_LOG") {
        Ok(level) if level.parse::<tracing::Level>().is_ok() => format!("off,shiwake={level}"),
        other => other.unwrap_or_else(|_| DEFAULT_LOG.into()),
    };
    let filter = EnvFilter::try_new(filter).context("SHIWAKE_LOG")?;
    let log = tracing_subscriber::fmt().with_env_filter(filter).with_writer(io::stderr);
    match format {
        LogFormat::Text => log.with_target(false).with_ansi(io::stderr().is_terminal()).init(),
        LogFormat::Json => log.json().flatten_event(true).init(),
    }
    Ok(())
}

fn settings(args: &ServeArgs) -> Settings {
    let ServeArgs { rules: rule_args, reach, .. } = args;
    let urls = reach.aws_endpoint.clone();
    Settings {
        data: (!args.memory).then(|| args.data.folder.clone()),
        max_data: args.max_data.map(|size| size.as_u64()),
        account: rule_args.deployment.account().into(),
        region: rule_args.deployment.region().into(),
        allow_aws_sources: rule_args.allow_aws_sources,
        rules: RuleSet::builder().dialect(rule_args.dialect.into()),
        reach: Reach {
            capture: reach.capture,
            allow_aws: reach.allow_aws,
            aws_endpoints: AwsEndpoints { urls, are_stand_ins: !reach.allow_aws },
            allow_private: reach.allow_private_targets,
        },
        clock: args.clock.clone(),
        metrics_by_rule: args.metrics_by_rule,
    }
}

fn access(args: &AccessArgs) -> Result<Access> {
    let mut keys = BTreeMap::new();
    if let Some(path) = &args.keys {
        let read = fs::read_to_string(path).map_err(Into::into);
        read.and_then(|text| add_keys(text.lines(), &mut keys))
            .context(path.display().to_string())?;
    }
    if let Some(text) = variable("SHIWAKE_KEYS")? {
        add_keys(text.split(','), &mut keys).context("SHIWAKE_KEYS")?;
    }
    let tls = args.tls_cert.clone().zip(args.tls_key.clone());
    Ok(Access {
        keys,
        token: variable("SHIWAKE_TOKEN")?.map(|token| Secret::new(token.trim())),
        hosts: args.allow_host.clone(),
        tls: tls.map(|(certificate, key)| Tls { certificate, key }),
        max_connections: args.max_connections.get().into(),
        timeout: Duration::from_secs(args.request_timeout.get().into()),
    })
}

/// One that is set but empty is more likely a lost secret than a wish for none.
fn variable(name: &str) -> Result<Option<String>> {
    match env::var_os(name).map(|value| value.into_string().unwrap_or_default()) {
        Some(value) if value.trim().is_empty() => bail!("{name} is empty, or is not Unicode"),
        value => Ok(value),
    }
}

fn add_keys<'a>(
    entries: impl Iterator<Item = &'a str>,
    keys: &mut BTreeMap<String, Secret>,
) -> Result<()> {
    let entries = entries.map(str::trim).zip(1..);
    let mut entries =
        entries.filter(|(entry, _)| !entry.is_empty() && !entry.starts_with('#')).peekable();
    entries.peek().context("it holds no key")?;
    for (entry, place) in entries {
        match entry.split_once(':') {
            Some((id, secret)) if !id.is_empty() && !id.contains('/') && !secret.is_empty() => {
                keys.insert(id.into(), Secret::new(secret));
            }
            _ => bail!("entry {place} is not of the form ID:SECRET"),
        }
    }
    Ok(())
}
