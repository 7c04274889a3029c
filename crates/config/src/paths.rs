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

/// As [`expand`], but a folder gives only the files that may hold rules.
pub(crate) fn rules_files(path: &Path) -> io::Result<Vec<PathBuf>> {
    const EXTENSIONS: [&str; 6] = ["json", "jsonl", "ndjson", "yaml", "yml", "template"];
    let mut files = expand(path)?;
    if !path.is_dir() {
        return Ok(files);
    }
    // CDK marks its output with a file of this name. Only the templates in it are the user's rules.
    let assemblies: Vec<_> = files
        .iter()
        .filter(|file| file.ends_with("cdk.out"))
        .filter_map(|file| file.parent())
        .collect();
    let holds_rules = |file: &&PathBuf| match assemblies.iter().any(|root| file.starts_with(root)) {
        true => {
            file.to_string_lossy().ends_with(".template.json")
                && file.parent().is_some_and(|folder| assemblies.contains(&folder))
        }
        false => EXTENSIONS.contains(&extension(file).as_str()),
    };
    files = files.iter().filter(holds_rules).cloned().collect();
    if files.is_empty() {
        let message = format!("this folder holds no file that ends in .{}", EXTENSIONS.join(", ."));
        return Err(io::Error::new(ErrorKind::NotFound, message));
    }
    Ok(files)
}

/// In lower case.
pub(crate) fn extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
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
