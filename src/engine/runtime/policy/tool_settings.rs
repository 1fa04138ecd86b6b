//! The settings of git and the package managers, which mix mirrors and options with passwords.
//!
//! A file with no credential is readable where it is. One that has some stays hidden, and the tool
//! is given a copy without them, until the person opens the file itself.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;

use super::{Policy, expand, real};
use crate::providers::looks_secret;
use crate::term::{Content, Fill, Sandbox};

#[derive(Clone, Copy, PartialEq)]
enum Format {
    /// A setting on each line, as in INI, TOML and simple YAML.
    Lines,
    Git,
    /// Cargo fails on a hidden file in a folder above the tree, so only a real credential hides this one.
    Cargo,
    /// Its `[env]` holds whatever the person's projects need, under any name.
    Mise,
    /// Projects choose their own names for passwords here, so only the tools' own settings are kept.
    GradleProperties,
    Maven,
    /// A program, a file that its tool reads in one place only, or nothing but credentials: never copied in part.
    Script,
    Credentials,
}

/// How a tool is told where to read.
#[derive(Clone, Copy)]
enum Found {
    /// Only in its usual place.
    InPlace,
    ByVariable(&'static str),
    /// By a link in the tree's own folder.
    ByLink(&'static str),
}

use Format::*;
use Found::*;

/// Of a row's places, the first that exists counts.
#[rustfmt::skip]
const FILES: &[(&[&str], Format, Found)] = &[
    (&["$GIT_CONFIG_SYSTEM"], Git, ByVariable("GIT_CONFIG_SYSTEM")),
    (&["$NPM_CONFIG_USERCONFIG", ".npmrc"], Lines, ByVariable("NPM_CONFIG_USERCONFIG")),
    (&["$PIP_CONFIG_FILE", ".config/pip/pip.conf", "Library/Application Support/pip/pip.conf", ".pip/pip.conf"], Lines, ByVariable("PIP_CONFIG_FILE")),
    (&["$UV_CONFIG_FILE", ".config/uv/uv.toml"], Lines, ByVariable("UV_CONFIG_FILE")),
    (&["$GOENV", ".config/go/env", "Library/Application Support/go/env"], Lines, ByVariable("GOENV")),
    (&["$MISE_GLOBAL_CONFIG_FILE", ".config/mise/config.toml"], Mise, ByVariable("MISE_GLOBAL_CONFIG_FILE")),
    (&[".config/pnpm/rc", "Library/Preferences/pnpm/rc"], Script, InPlace),
    (&[".config/pnpm/config.yaml", "Library/Preferences/pnpm/config.yaml"], Script, InPlace),
    (&[".config/pypoetry/config.toml", "Library/Application Support/pypoetry/config.toml"], Script, InPlace),
    (&[".bunfig.toml"], Script, InPlace),
    (&["$CONDARC", ".condarc"], Lines, ByVariable("CONDARC")),
    (&[".editorconfig"], Script, InPlace),
    (&[".gemrc"], Lines, ByVariable("GEMRC")),
    (&[".yarnrc"], Script, InPlace),
    (&[".yarnrc.yml"], Script, InPlace),
    (&["$CARGO_HOME/config.toml", "$CARGO_HOME/config", ".cargo/config.toml", ".cargo/config"], Cargo, ByLink(CARGO_CONFIG)),
    (&["$CARGO_HOME/credentials.toml", ".cargo/credentials.toml", ".cargo/credentials"], Credentials, ByLink("cargo/credentials.toml")),
    (&[".m2/settings.xml"], Maven, ByLink("java/.m2/settings.xml")),
    (&[".m2/settings-security.xml"], Credentials, ByLink("java/.m2/settings-security.xml")),
    (&[".m2/toolchains.xml"], Script, ByLink("java/.m2/toolchains.xml")),
    (&["$GRADLE_USER_HOME/gradle.properties", ".gradle/gradle.properties"], GradleProperties, ByLink("java/.gradle/gradle.properties")),
    (&["$GRADLE_USER_HOME/init.gradle", ".gradle/init.gradle"], Script, ByLink("java/.gradle/init.gradle")),
    (&["$GRADLE_USER_HOME/init.gradle.kts", ".gradle/init.gradle.kts"], Script, ByLink("java/.gradle/init.gradle.kts")),
    (&["$GRADLE_USER_HOME/init.d", ".gradle/init.d"], Script, ByLink("java/.gradle/init.d")),
];
const CARGO_CONFIG: &str = "cargo/config.toml";
/// Settings whose value is a file or folder that the tool then reads.
const NAMES_A_FILE: [&str; 7] =
    ["attributesfile", "cafile", "cainfo", "cert", "excludesfile", "hookspath", "template"];
const DEEPEST_INCLUDE: usize = 10;

/// The last word of a setting that would lead a tool past Trantor's proxy, without `-` and `_`.
const PROXY_KEYS: &str =
    "proxy httpproxy httpsproxy noproxy proxyhost proxyport proxyuser nonproxyhosts socksproxyhost";

/// Over HTTP a token may stand alone. Elsewhere a lone name, as in `ssh://git@`, is needed and no secret.
fn without_users(text: &str) -> String {
    static USER: LazyLock<Regex> = LazyLock::new(|| {
        let bare = r#"(?<start>^|[\s="'])[\w.%+-]+:[^/\s"']+@(?<host>[A-Za-z][\w-]*[.:]\w|(?:\d+\.){3}\d)"#;
        Regex::new(&format!(r"(?<web>https?://)[^/\s]+@|(?<other>://)[^/\s:]*:[^/\s]*@|{bare}"))
            .expect("a pattern")
    });
    USER.replace_all(text, "${web}${other}${start}${host}").into_owned()
}

pub fn add(policy: &Policy<'_>, sandbox: &mut Sandbox) {
    let person = policy.person();
    for &(places, format, found) in FILES {
        let theirs = person.places(places).into_iter().next();
        let usable = theirs.as_ref().and_then(|file| offer(policy, sandbox, file, format, 0));
        let is_copy = usable != theirs;
        match found {
            ByVariable(name) if is_copy => {
                sandbox.env.extend(usable.map(|copy| (name.to_owned(), copy.display().to_string())));
            }
            ByLink(entry) => {
                // Cargo also looks in each folder above the tree, and would read its lists twice.
                let above = theirs.as_deref().and_then(Path::parent).filter(|it| it.ends_with(".cargo"));
                let is_above =
                    above.and_then(Path::parent).is_some_and(|it| policy.home.root().starts_with(real(it)));
                let with = Content::Link(usable.filter(|_| is_copy || !is_above || entry != CARGO_CONFIG));
                sandbox.fills.push(Fill { folder: Sandbox::OWN_FOLDER.into(), entry: entry.into(), with });
            }
            InPlace | ByVariable(_) => {}
        }
    }
    add_git(policy, sandbox);
}

/// Git reads two files, and one variable stands for both.
fn add_git(policy: &Policy<'_>, sandbox: &mut Sandbox) {
    let person = policy.person();
    sandbox.readable.extend(person.places(&[".config/git/attributes", ".config/git/ignore"]));
    let theirs = match policy.env.contains_key("GIT_CONFIG_GLOBAL") {
        true => person.places(&["$GIT_CONFIG_GLOBAL"]),
        false => person.places(&[".config/git/config", ".gitconfig"]),
    };
    let theirs: Vec<_> = theirs.into_iter().filter(|file| file.is_file()).collect();
    let usable: Vec<_> = theirs.iter().filter_map(|file| offer(policy, sandbox, file, Git, 0)).collect();
    if usable != theirs {
        let both: String = usable.iter().map(|file| format!("[include]\n{}\n", git_include(file))).collect();
        let both = write_copy(policy, sandbox, &both, "gitconfig").unwrap_or("/dev/null".into());
        sandbox.env.insert("GIT_CONFIG_GLOBAL".into(), both.display().to_string());
    }
}

fn git_include(file: &Path) -> String {
    format!("path = \"{}\"", file.to_string_lossy().replace('\\', r"\\").replace('"', "\\\""))
}

/// Makes `file` or a copy of it readable, and says which.
fn offer(
    policy: &Policy<'_>,
    sandbox: &mut Sandbox,
    file: &Path,
    format: Format,
    depth: usize,
) -> Option<PathBuf> {
    let files = file.read_dir().map(|entries| entries.flatten().map(|entry| entry.path()).collect());
    let read = |file: &PathBuf| {
        Some(String::from_utf8_lossy(&std::fs::read(file.is_file().then_some(file)?).ok()?).into_owned())
    };
    let text: String = files.unwrap_or_else(|_| vec![file.to_owned()]).iter().filter_map(read).collect();
    let mut is_changed = false;
    let (mut lines, mut heading) = (Vec::new(), "");
    for line in text.lines() {
        let trimmed = line.trim();
        if trimmed.starts_with('[') {
            heading = trimmed.trim_start_matches(['[', ' ']);
        }
        if format == Mise && (heading.starts_with("env") || heading.is_empty() && trimmed.starts_with("env"))
        {
            is_changed = true;
            continue;
        }
        let setting = line
            .split_once('=')
            .map(|(key, value)| (key.trim().to_lowercase(), value.trim().trim_matches('"')));
        let named = |value: &str| file.with_file_name("").join(expand(Path::new(value), policy.env));
        match setting {
            Some((key, value)) if format == Git && key == "path" && depth < DEEPEST_INCLUDE => {
                let included = Some(named(value)).filter(|included| included.is_file());
                let usable = included.as_ref().and_then(|it| offer(policy, sandbox, it, Git, depth + 1));
                is_changed |= usable != included;
                lines.extend(usable.as_deref().map(git_include));
                continue;
            }
            Some((key, value)) if NAMES_A_FILE.contains(&&*key) && value.starts_with(['/', '~']) => {
                sandbox
                    .readable
                    .extend(Some(named(value)).filter(|it| !policy.person().is_too_wide(&real(it))));
            }
            _ => {}
        }
        let safe = without_credentials(line, format).filter(|line| !names_proxy(line, format));
        is_changed |= safe.as_deref() != Some(line);
        lines.extend(safe);
    }
    if policy.is_opened(file) || !is_changed && !matches!(format, Maven | Credentials) {
        sandbox.readable.push(file.to_owned());
        return Some(file.to_owned());
    }
    sandbox.hidden.push(file.to_owned());
    let copy = match format {
        Script | Credentials => return None,
        Maven => maven_without_credentials(&text)?,
        Lines | Git | Cargo | Mise | GradleProperties => lines.join("\n") + "\n",
    };
    write_copy(policy, sandbox, &copy, &file.file_name()?.to_string_lossy())
}

/// Cargo's is outranked by a variable instead, and the other formats are never copied for this.
fn names_proxy(line: &str, format: Format) -> bool {
    let key = line.split_once('=').and_then(|(key, _)| key.trim().rsplit('.').next()).unwrap_or_default();
    let key = key.to_lowercase().replace(['-', '_'], "");
    matches!(format, Lines | Git | GradleProperties) && PROXY_KEYS.split(' ').any(|known| known == key)
}

/// Also in a comment or an inline table. `credential-provider = "cargo:token"` only says where one is kept.
fn has_cargo_credential(line: &str) -> bool {
    static KEY: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"([\w-]+)["']?\s*=\s*["'{]"#).expect("a pattern"));
    KEY.captures_iter(line).any(|key| looks_secret(&key[1]) && !key[1].contains("credential-provider"))
}

/// `None` if the whole line must go. An address stays, or a private package would be looked for in public.
fn without_credentials(line: &str, format: Format) -> Option<String> {
    const WORDS: [&str; 9] = [
        "token",
        "password",
        "passwd",
        "secret",
        "_auth",
        "authident",
        "authorization",
        "extraheader",
        "apikey",
    ];
    let line = without_users(line);
    let (trimmed, lowercase) = (line.trim(), line.to_lowercase());
    let key = trimmed.split_once(['=', ':']).map(|(key, _)| key.trim());
    let is_secret = WORDS.iter().any(|word| lowercase.contains(word))
        || key.is_some_and(|key| looks_secret(key) && !key.eq_ignore_ascii_case("signingkey"))
        || key.is_some_and(|key| ["pass", "pwd"].iter().any(|end| key.to_lowercase().ends_with(end)));
    let is_layout = trimmed.is_empty() || trimmed.starts_with(['#', ';', '[', ']', '"', '\'', '-']);
    let is_kept = match format {
        // Without its heading, a section's settings would join the one before.
        Git | Lines | Mise if trimmed.starts_with('[') && trimmed.ends_with(']') => true,
        Cargo => !has_cargo_credential(&line),
        _ if is_secret => false,
        Lines | Mise => is_layout || key.is_some(),
        GradleProperties => {
            is_layout
                || ["org.gradle.", "systemProp.", "kotlin.", "android."]
                    .iter()
                    .any(|own| trimmed.starts_with(own))
        }
        Git | Maven | Script | Credentials => true,
    };
    is_kept.then_some(line)
}

/// Keeps the mirrors and the repositories.
fn maven_without_credentials(settings: &str) -> Option<String> {
    static SECRET: LazyLock<Regex> = LazyLock::new(|| {
        let elements = ["servers", "proxies", "properties", "localRepository"];
        let elements = elements.map(|name| format!(r"<{name}\b[^>]*/>|<{name}\b.*?</{name}\s*>"));
        Regex::new(&format!("(?s)<!--.*?-->|{}", elements.join("|"))).expect("a pattern")
    });
    let kept = SECRET.replace_all(settings.contains("<settings").then_some(settings)?, "");
    Some(without_users(&kept))
}

/// Named by its content, so that a running program's copy never changes.
fn write_copy(policy: &Policy<'_>, sandbox: &mut Sandbox, text: &str, name: &str) -> Option<PathBuf> {
    let mut digest = DefaultHasher::new();
    text.hash(&mut digest);
    let folder = policy.client_folder.join("settings");
    let copy = folder.join(format!("{:x}-{name}", digest.finish()));
    if !copy.exists() {
        std::fs::create_dir_all(&folder).ok()?;
        let mut draft = tempfile::NamedTempFile::new_in(&folder).ok()?;
        draft.write_all(text.as_bytes()).ok()?;
        draft.persist(&copy).ok()?;
    }
    sandbox.readable.push(copy.clone());
    Some(copy)
}
