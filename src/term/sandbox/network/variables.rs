//! The variables that send a program's tools to the proxy.

use std::collections::BTreeMap;

pub type Env = BTreeMap<String, String>;

/// The last three outrank a proxy in the settings of Cargo and npm, which may be read where they are.
const PROXIES: [&str; 7] = [
    "HTTP_PROXY",
    "HTTPS_PROXY",
    "http_proxy",
    "https_proxy",
    "CARGO_HTTP_PROXY",
    "npm_config_proxy",
    "npm_config_https_proxy",
];
const DIRECT: &str = "localhost,127.0.0.1,::1,0.0.0.0,.localhost";

/// Takes out the person's own proxy, with its password. With a broker, a tool that ignores these
/// variables is served all the same, so no tool is given settings of its own.
pub fn point_at_proxy(env: &mut Env, port: u16, has_broker: bool) {
    let url = format!("http://127.0.0.1:{port}");
    env.retain(|name, _| !name.eq_ignore_ascii_case("ALL_PROXY"));
    env.extend(PROXIES.map(|name| (name.to_owned(), url.clone())));
    env.extend(["NO_PROXY", "no_proxy"].map(|name| (name.to_owned(), DIRECT.to_owned())));
    if has_broker {
        // The resolver would otherwise ask again with each search domain, and each would be refused.
        env.insert("LOCALDOMAIN".into(), ".".into());
        return;
    }
    env.insert("NODE_USE_ENV_PROXY".into(), "1".into());
    env.extend(["YARN_HTTP_PROXY", "YARN_HTTPS_PROXY"].map(|name| (name.to_owned(), url.clone())));
    let java = format!(
        "-Dhttp.proxyHost=127.0.0.1 -Dhttp.proxyPort={port} -Dhttps.proxyHost=127.0.0.1 -Dhttps.proxyPort={port}"
    );
    // Maven 3.9 and Maven 4 heed Java's proxy settings only when told to.
    let maven = format!(
        "{java} -Daether.connector.http.useSystemProperties=true -Daether.transport.apache.useSystemProperties=true"
    );
    // Not JAVA_TOOL_OPTIONS, which makes every Java program print a line that tests trip over.
    for (name, options) in [("MAVEN_OPTS", maven), ("GRADLE_OPTS", java.clone()), ("SBT_OPTS", java)] {
        let value = env.entry(name.into()).or_default();
        *value = format!("{value} {options}").trim_start().to_owned();
    }
}
