//! The registries and mirrors that package managers are configured with.

use std::path::{Path, PathBuf};

use super::named::in_urls;
use crate::model::{Endpoint, Env};

/// Each file by the variable that moves its folder, that folder's usual place, and its name there.
const PERSONAL: &[(&str, &str, &str)] = &[
    ("HOME", "", ".npmrc .yarnrc .yarnrc.yml .bunfig.toml .pip/pip.conf .condarc .gemrc .bundle/config"),
    ("HOME", "", ".m2/settings.xml .nuget/NuGet/NuGet.Config .composer/config.json .hex/hex.config"),
    ("HOME", "Library/Application Support", "pip/pip.conf go/env"),
    ("XDG_CONFIG_HOME", ".config", "pip/pip.conf uv/uv.toml go/env pnpm/rc composer/config.json"),
    ("CARGO_HOME", ".cargo", "config.toml config"),
    ("GRADLE_USER_HOME", ".gradle", "init.gradle init.gradle.kts"),
];
const OF_SYSTEM: [&str; 4] = ["/etc/pip.conf", "/etc/xdg/pip/pip.conf", "/etc/uv/uv.toml", "/etc/npmrc"];
const FILE_VARIABLES: [&str; 3] = ["PIP_CONFIG_FILE", "NPM_CONFIG_USERCONFIG", "UV_CONFIG_FILE"];
const IN_CHECKOUT: &str = ".npmrc .yarnrc .yarnrc.yml bunfig.toml uv.toml .cargo/config.toml .cargo/config nuget.config NuGet.Config";
/// A variable whose name holds one of these words may name a mirror.
const MIRROR_WORDS: [&str; 6] = ["GOPROXY", "REGISTRY", "REGISTRIES", "INDEX", "MIRROR", "RUSTUP_DIST"];
const LONGEST_FILE: u64 = 1 << 20;

pub fn of_person(env: &Env) -> Vec<Endpoint> {
    let mut files: Vec<PathBuf> = OF_SYSTEM.iter().map(PathBuf::from).collect();
    files.extend(FILE_VARIABLES.iter().filter_map(|name| env.get(*name)).map(PathBuf::from));
    for (variable, usual, names) in PERSONAL {
        let moved = env.get(*variable).filter(|_| *variable != "HOME").map(PathBuf::from);
        if let Some(folder) = moved.or_else(|| Some(Path::new(env.get("HOME")?).join(usual))) {
            files.extend(names.split(' ').map(|name| folder.join(name)));
        }
    }
    let is_mirror = |name: &str| MIRROR_WORDS.iter().any(|word| name.to_ascii_uppercase().contains(word));
    let in_variables = env.iter().filter(|(name, _)| is_mirror(name)).flat_map(|(_, value)| in_urls(value));
    files.iter().flat_map(|file| in_file(file)).chain(in_variables).collect()
}

pub fn of_checkout(folder: &Path) -> Vec<Endpoint> {
    IN_CHECKOUT.split(' ').flat_map(|name| in_file(&folder.join(name))).collect()
}

fn in_file(file: &Path) -> Vec<Endpoint> {
    let is_small = file.metadata().is_ok_and(|file| file.is_file() && file.len() < LONGEST_FILE);
    let bytes = is_small.then(|| std::fs::read(file).ok()).flatten().unwrap_or_default();
    in_settings(&String::from_utf8_lossy(&bytes))
}

/// The URLs of a settings file of any format, but for those in comments, XML's own, and a proxy's.
pub fn in_settings(text: &str) -> Vec<Endpoint> {
    let mut parts = text.split("<!--");
    let first = parts.next().into_iter();
    let text: String = first.chain(parts.filter_map(|part| Some(part.split_once("-->")?.1))).collect();
    let names_mirror = |line: &&str| {
        let key = line.split("://").next().unwrap_or_default().to_ascii_lowercase();
        let is_proxy =
            ["proxy=", "proxy =", "proxy:", "proxy\"", "proxy "].iter().any(|word| key.contains(word));
        let is_schema = ["xmlns", ".xsd", "schemaLocation"].iter().any(|word| line.contains(word));
        !line.starts_with(['#', ';'])
            && !line.starts_with("//")
            && !is_schema
            && (!is_proxy || key.starts_with("goproxy"))
    };
    let lines = text.lines().map(|line| line.split(" #").next().unwrap_or_default().trim());
    lines.filter(names_mirror).flat_map(in_urls).collect()
}
