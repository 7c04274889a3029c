//! From what a user names to files.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use glob::MatchOptions;
use walkdir::{DirEntry, WalkDir};

/// The files that `path` stands for, in the order of their names.
///
/// A folder stands for all files under it, but hidden ones. A path that does not exist and has `*`,
/// `?` or `[` is a glob, in which `**` crosses folders. Any other path stands for itself.
///
/// # Errors
/// If a folder cannot be read, or a folder or glob gives no file.
pub fn expand(path: &Path) -> io::Result<Vec<PathBuf>> {
    let pattern = path.to_str().filter(|text| text.contains(['*', '?', '[']) && !path.exists());
    let mut files = Vec::new();
    if let Some(pattern) = pattern {
        let options = MatchOptions { require_literal_leading_dot: true, ..MatchOptions::new() };
        // `a/**` would name the folders under `a`, and not the files in `a` itself.
        let star = if path.ends_with("**") { "/*" } else { "" };
        for found in
            glob::glob_with(&format!("{pattern}{star}"), options).map_err(io::Error::other)?
        {
            add(found.map_err(io::Error::other)?, &mut files)?;
        }
        // `**` may find both a folder and its files.
        files.sort();
        files.dedup();
    } else {
        add(path.into(), &mut files)?;
    }
    match (files.is_empty(), pattern) {
        (false, _) => Ok(files),
        (true, Some(_)) => Err(io::Error::new(ErrorKind::NotFound, "no file matches this")),
        (true, None) => Err(io::Error::new(ErrorKind::NotFound, "this folder holds no file")),
    }
}

fn add(path: PathBuf, files: &mut Vec<PathBuf>) -> io::Result<()> {
    if !path.is_dir() {
        files.push(path);
        return Ok(());
    }
    let is_visible = |entry: &DirEntry| {
        entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".")
    };
    let walk = WalkDir::new(path).follow_links(true).sort_by_file_name();
    for entry in walk.into_iter().filter_entry(is_visible) {
        let entry = entry?;
        if entry.file_type().is_file() {
            files.push(entry.into_path());
        }
    }
    Ok(())
}
