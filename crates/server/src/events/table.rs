//! One kind of resource: all in memory, and stored as JSON.

use std::collections::BTreeMap;
use std::io::{self, ErrorKind};

use serde::Serialize;
use serde::de::DeserializeOwned;
use shiwake_bus::Durability;

use crate::Server;
use crate::wire::{ApiError, Result};

pub(super) trait Row: Serialize + DeserializeOwned {
    /// With the version of the row's form.
    const TABLE: &str;
    /// What errors call it.
    const KIND: &str;
}

pub(super) struct Table<T> {
    /// Changed directly, a row is not stored.
    pub(super) rows: BTreeMap<String, T>,
}

impl<T> Default for Table<T> {
    fn default() -> Self {
        Self { rows: BTreeMap::new() }
    }
}

impl<T: Row> Table<T> {
    pub(super) fn load(server: &Server) -> io::Result<Self> {
        let rows = server.resources.scan(T::TABLE, "", None).map(|row| {
            let (key, json) = row?;
            // The parser's message may quote a secret.
            let cause = || format!("the stored {} {key:?} cannot be read", T::KIND.to_lowercase());
            let row = serde_json::from_slice(&json);
            let row = row.map_err(|_| io::Error::new(ErrorKind::InvalidData, cause()))?;
            Ok((key, row))
        });
        Ok(Self { rows: rows.collect::<io::Result<_>>()? })
    }

    pub(super) fn get(&self, name: &str) -> Result<&T> {
        let missing = || ApiError::not_found(format!("{} {name} does not exist.", T::KIND));
        self.rows.get(name).ok_or_else(missing)
    }

    pub(super) fn check_is_free(&self, name: &str) -> Result<()> {
        let taken = || ApiError::conflict(format!("{} {name} already exists.", T::KIND));
        self.rows.get(name).map_or(Ok(()), |_| Err(taken()))
    }

    pub(super) fn put(&mut self, server: &Server, name: &str, row: T) -> io::Result<()> {
        self.write(server, name, row, Durability::Synced)
    }

    pub(super) fn write(
        &mut self,
        server: &Server,
        name: &str,
        row: T,
        durability: Durability,
    ) -> io::Result<()> {
        server.resources.put(T::TABLE, name, serde_json::to_vec(&row)?, durability)?;
        self.rows.insert(name.into(), row);
        Ok(())
    }

    pub(super) fn delete(&mut self, server: &Server, name: &str) -> io::Result<()> {
        server.resources.delete(T::TABLE, name, Durability::Synced)?;
        self.rows.remove(name);
        Ok(())
    }
}
