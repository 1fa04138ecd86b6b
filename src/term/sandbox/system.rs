//! The system's own folders, which every sandbox can read. People's files and sockets are not among them.

use std::path::Path;

const LINUX: &[&str] = &[
    "/bin",
    "/etc",
    "/gnu/store",
    "/home/linuxbrew/.linuxbrew",
    "/lib",
    "/lib32",
    "/lib64",
    "/libx32",
    "/nix/store",
    "/opt",
    "/proc",
    "/run/current-system",
    "/run/opengl-driver",
    "/sbin",
    "/snap",
    "/sys",
    "/usr",
    "/var/cache/fontconfig",
    "/var/lib/ca-certificates",
    "/var/lib/dpkg",
    "/var/lib/gems",
    "/var/lib/ghc",
    "/var/lib/locales",
    "/var/lib/rpm",
    "/var/lib/sss/mc",
    "/var/lib/texmf",
    // Often a link into /run, or into /mnt on WSL.
    "/etc/resolv.conf",
];

/// `/System` is not listed whole, since `/System/Volumes/Data` is every user's files by another name.
const MACOS: &[&str] = &[
    "/Applications",
    "/Library/Apple",
    "/Library/Developer",
    "/Library/Fonts",
    "/Library/Frameworks",
    "/Library/Java",
    "/Library/Perl",
    "/Library/Preferences",
    "/Library/Python",
    "/Library/Ruby",
    "/Library/TeX",
    "/System/Applications",
    "/System/Cryptexes",
    "/System/Library",
    "/System/Volumes/Preboot",
    "/System/iOSSupport",
    "/bin",
    "/nix/store",
    "/opt",
    "/private/etc",
    "/private/var/db/dyld",
    "/private/var/db/timezone",
    "/private/var/db/xcode_select_link",
    "/private/var/select",
    "/sbin",
    "/usr",
];

/// What root, or the owner of Homebrew, could otherwise read in those folders.
pub const SECRETS: &[&str] = &[
    "/etc/gshadow",
    "/etc/gshadow-",
    "/etc/shadow",
    "/etc/shadow-",
    "/etc/ssh",
    "/etc/ssl/private",
    "/home/linuxbrew/.linuxbrew/var",
    "/opt/homebrew/var",
    "/usr/local/var",
];

pub fn folders() -> impl Iterator<Item = &'static Path> {
    if cfg!(target_os = "macos") { MACOS } else { LINUX }.iter().map(Path::new)
}
