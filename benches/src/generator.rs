//! Runs `make.py`, and keeps what it writes under `target/workloads`.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::Workload;

const PACKAGE_FOLDER: &str = env!("CARGO_MANIFEST_DIR");

/// The workspace's `target` folder.
pub fn target_folder() -> PathBuf {
    Path::new(PACKAGE_FOLDER).with_file_name("target")
}

/// Makes the standard workloads.
#[derive(Clone, Debug)]
pub struct Generator {
    /// Decides every random choice.
    pub seed: u64,
    /// A folder with the sample payloads. Without one, `make.py` fetches them.
    pub samples: Option<PathBuf>,
}

impl Generator {
    /// The workload `name`, with `scale` times its usual number of rules.
    pub fn workload(&self, name: &str, scale: f64) -> Result<Workload> {
        Workload::read(&self.folder(name, scale)?)
    }

    /// The folder of that workload, which is made on first use.
    pub fn folder(&self, name: &str, scale: f64) -> Result<PathBuf> {
        let variant = format!("seed-{}-scale-{scale}-{:08x}", self.seed, self.fingerprint());
        let cache = target_folder().join("workloads").join(variant);
        let folder = cache.join(name);
        if folder.exists() {
            return Ok(folder);
        }

        eprintln!("making {name} (seed {}, scale {scale})", self.seed);
        fs::create_dir_all(&cache).with_context(|| format!("cannot create {cache:?}"))?;
        // Written aside and then renamed, so an interrupted run leaves no half of a workload.
        let draft = tempfile::tempdir_in(&cache)?;
        let mut make = Command::new("python3");
        make.arg(Path::new(PACKAGE_FOLDER).join("make.py")).arg(draft.path()).args([
            name,
            &format!("--seed={}", self.seed),
            &format!("--scale={scale}"),
        ]);
        if let Some(samples) = &self.samples {
            make.arg("--samples").arg(samples);
        }
        let status = make.status().context("cannot run python3")?;
        ensure!(status.success(), "make.py could not make {name}");
        fs::rename(draft.path().join(name), &folder)?;
        Ok(folder)
    }

    /// Tells apart the output of other scripts or other samples.
    fn fingerprint(&self) -> u32 {
        let mut hasher = DefaultHasher::new();
        (include_str!("../make.py"), include_str!("../samples.py")).hash(&mut hasher);
        if let Some(samples) = &self.samples {
            for file in ["samples-aws.jsonl", "samples-github.jsonl.gz"] {
                // `make.py` reports a missing file, if the workload needs it.
                fs::read(samples.join(file)).ok().hash(&mut hasher);
            }
        }
        hasher.finish() as u32
    }
}
