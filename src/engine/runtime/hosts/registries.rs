//! The public registries of each ecosystem, with the hosts that they redirect downloads to.
//!
//! No forge is here, although some packages come from one: anyone can push there and read it back.

use crate::model::Endpoint;
use crate::workspace::Ecosystem;

const MAVEN: &str = "repo.maven.apache.org repo1.maven.org";

pub fn of(ecosystem: Ecosystem) -> impl Iterator<Item = Endpoint> {
    let lists: &[&str] = match ecosystem {
        Ecosystem::Rust => &["index.crates.io static.crates.io crates.io static.rust-lang.org"],
        Ecosystem::Node => {
            &["registry.npmjs.org registry.yarnpkg.com repo.yarnpkg.com npm.jsr.io nodejs.org"]
        }
        Ecosystem::Deno => &["jsr.io npm.jsr.io deno.land registry.npmjs.org"],
        Ecosystem::Python => &["pypi.org pypi.python.org files.pythonhosted.org"],
        Ecosystem::Go => &["proxy.golang.org sum.golang.org"],
        Ecosystem::Maven => &[MAVEN],
        Ecosystem::Gradle => &[
            MAVEN,
            "services.gradle.org downloads.gradle.org plugins.gradle.org plugins-artifacts.gradle.org",
            "dl.google.com maven.google.com",
        ],
        Ecosystem::DotNet => &["api.nuget.org globalcdn.nuget.org"],
        // Swift's packages are git repositories.
        Ecosystem::Swift => &[],
        Ecosystem::Ruby => &["rubygems.org index.rubygems.org"],
        Ecosystem::Php => &["repo.packagist.org packagist.org"],
        Ecosystem::Elixir => &["repo.hex.pm builds.hex.pm"],
    };
    lists.iter().flat_map(|list| list.split(' ')).filter_map(|host| Endpoint::new(host, None))
}
