//! What outlasts a restart, in three tables of the data folder's resources.
//!
//! ```text
//! schedules            GROUP/NAME        the owner's document, of which nothing is known here
//! schedule-progress    GROUP/NAME, RULE  a `Progress`
//! completed-schedules  GROUP/NAME/SLOT   when it deleted itself (i64, seconds), and its document
//! ```

use std::io;

use shiwake_bus::{Batch, Durability, Resources};

use crate::timetable::Progress;

const DOCUMENTS: &str = "schedules";
const PROGRESS: &str = "schedule-progress";
const COMPLETED: &str = "completed-schedules";

/// How long the retries and redriven letters of a schedule that has deleted itself still find its target.
const COMPLETED_SECONDS: i64 = 3 * 86_400;
/// The most keys in one write, so that others get their turn.
pub(crate) const BATCH: usize = 2048;

pub(crate) struct Store(pub(crate) Resources);

/// The name of a schedule, and its document.
pub type Stored = (String, Vec<u8>);

#[derive(Default)]
pub(crate) struct Changes(Batch);

impl Changes {
    pub(crate) fn set_document(&mut self, name: &str, document: Vec<u8>) {
        self.0.put(DOCUMENTS, name, document);
    }

    pub(crate) fn set_progress(&mut self, name: &str, progress: Progress) {
        self.0.put(PROGRESS, name, progress.to_bytes());
    }

    pub(crate) fn remove(&mut self, name: &str) {
        self.0.delete(DOCUMENTS, name).delete(PROGRESS, name);
    }

    pub(crate) fn keep_completed(&mut self, name: &str, slot: &str, document: &[u8], now: i64) {
        self.0.put(COMPLETED, &format!("{name}/{slot}"), [&now.to_le_bytes(), document].concat());
    }
}

impl Store {
    pub(crate) fn write(&self, Changes(batch): Changes) -> io::Result<()> {
        if batch.is_empty() { Ok(()) } else { self.0.write(batch, Durability::Written) }
    }

    pub(crate) fn document(&self, name: &str) -> io::Result<Option<Vec<u8>>> {
        self.0.get(DOCUMENTS, name)
    }

    pub(crate) fn documents(
        &self,
        prefix: &str,
        after: Option<&str>,
    ) -> impl Iterator<Item = io::Result<Stored>> + use<'_> {
        self.0.scan(DOCUMENTS, prefix, after)
    }

    pub(crate) fn progress(&self, name: &str) -> io::Result<Option<Progress>> {
        Ok(self.0.get(PROGRESS, name)?.and_then(|bytes| Progress::from_bytes(&bytes)))
    }

    /// Every document with its progress. Both tables are read in order, which beats a lookup for each.
    pub(crate) fn all(&self) -> impl Iterator<Item = io::Result<(Stored, Option<Progress>)>> {
        let mut records = self.0.scan(PROGRESS, "", None).peekable();
        self.documents("", None).map(move |stored| {
            let (stored, mut progress) = (stored?, None);
            while let Some(record) =
                records.next_if(|record| !matches!(record, Ok((name, _)) if *name > stored.0))
            {
                let (name, bytes) = record?;
                progress = Progress::from_bytes(&bytes).filter(|_| name == stored.0);
            }
            Ok((stored, progress))
        })
    }

    pub(crate) fn completed(&self, name: &str, slot: &str) -> io::Result<Option<Vec<u8>>> {
        let record = self.0.get(COMPLETED, &format!("{name}/{slot}"))?;
        Ok(record.and_then(|record| Some(record.get(size_of::<i64>()..)?.into())))
    }

    pub(crate) fn forget_completed(&self, now: i64) -> io::Result<()> {
        for record in self.0.scan(COMPLETED, "", None) {
            let (key, record) = record?;
            let time = record.first_chunk().map(|time| i64::from_le_bytes(*time));
            if time.is_none_or(|time| time < now - COMPLETED_SECONDS) {
                self.0.delete(COMPLETED, &key, Durability::Written)?;
            }
        }
        Ok(())
    }
}
