use super::*;

const PACKAGE: &str = r#"echo '{"scripts":{"test":"jest"}}' > package.json"#;

/// `folder: gate | set-up`, for a commit of what `script` makes, on a PATH that has only git.
async fn proposed(script: &str, folder: &str) -> String {
    let mut p = Project::with(script).await;
    p.person("mkdir ../bin; ln -s \"$(command -v git)\" ../bin");
    p.ws.env.insert("PATH".into(), p.scratch.join("code/bin").display().to_string());
    let Proposal { folder, gate, setup } = p.ws.propose_gate(folder).await.unwrap().unwrap_or_default();
    format!("{folder}: {gate} | {}", setup.unwrap_or_default())
}

#[tokio::test]
async fn each_kind_of_project_gets_the_command_that_its_people_run() {
    let venv = "echo .venv >> .gitignore; mkdir -p .venv/bin; touch .venv/pyvenv.cfg";
    for (script, start) in [
        ("touch Cargo.toml", "cargo test |"),
        (&format!("{PACKAGE}; touch package-lock.json"), "npm test | npm ci"),
        (
            &format!("{PACKAGE}; touch package-lock.json; echo package-lock.json >> .gitignore"),
            "npm test | npm install",
        ),
        (&format!("{PACKAGE}; touch pnpm-lock.yaml"), "pnpm test | pnpm install"),
        (&format!("{PACKAGE}; touch yarn.lock"), "yarn test | yarn install"),
        (&format!("{PACKAGE}; touch bun.lock"), "bun run test | bun install"),
        (
            &format!("touch pnpm-workspace.yaml pnpm-lock.yaml; mkdir -p p/a; (cd p/a; {PACKAGE})"),
            "pnpm -r test",
        ),
        (r#"echo '{"scripts":{"test":"echo no test specified"}}' > package.json"#, " | "),
        (r#"echo '{"tasks":{"test":"deno test"}}' > deno.json"#, "deno task test"),
        ("touch go.mod", "go test ./..."),
        ("touch pom.xml", "mvn -B test"),
        ("touch pom.xml mvnw", "./mvnw -B test"),
        ("touch build.gradle.kts gradlew", "./gradlew --no-daemon"),
        ("touch App.sln", "dotnet test"),
        ("touch Package.swift", "swift test"),
        (&format!("{PACKAGE}; touch Gemfile .rspec"), "bundle exec rspec | bundle check"),
        ("touch Gemfile Rakefile; mkdir test", "bundle exec rake test"),
        ("touch composer.json phpunit.xml.dist", "vendor/bin/phpunit | composer install"),
        ("touch mix.exs", "mix test | mix deps.get"),
        ("printf 'project(a)\\ninclude(CTest)' > CMakeLists.txt", "cmake -S ."),
        ("touch test_app.py", "python3 -m pytest"),
        ("touch test_app.py uv.lock", "uv run pytest"),
        ("touch test_app.py poetry.lock", "poetry run pytest | poetry install"),
        ("echo import unittest > test_app.py", "python3 -m unittest |"),
        ("mkdir tests; echo import unittest > tests/test_app.py", "python3 -m unittest discover -s tests"),
        (&format!("echo import unittest > test_app.py; {venv} .venv/bin/pytest"), "python3 -m pytest"),
        (&format!("touch test_app.py; echo [testenv] > tox.ini; {venv} .venv/bin/tox"), "tox -e py"),
        ("touch noxfile.py", "nox"),
        ("printf '@test filter=\"\":\\n  true' > justfile", "just test"),
        ("printf 'all check: x\\n\\techo test: y' > Makefile", "make check"),
        ("printf '.PHONY: test\\ntest := 1\\ntest = a:b' > Makefile", " | "),
    ] {
        let found = proposed(script, "").await;
        assert!(found.starts_with(&format!(": {start}")), "{script}\n{found}");
    }
}

#[tokio::test]
async fn a_folder_with_tests_of_its_own_has_its_own_gate() {
    let web = format!("mkdir -p apps/web/src; (cd apps/web; {PACKAGE})");
    let workspace = format!("touch pnpm-workspace.yaml pnpm-lock.yaml; {web}");
    assert_eq!(
        proposed(&workspace, "apps/web/src").await,
        "apps/web: pnpm test | pnpm install --frozen-lockfile"
    );
    let unrelated = format!("{PACKAGE}; touch package-lock.json; {web}");
    assert!(proposed(&unrelated, "apps/web").await.starts_with("apps/web: npm test | npm install"));
    let gradle = "touch settings.gradle gradlew; mkdir api; touch api/build.gradle";
    assert!(proposed(gradle, "api").await.starts_with("api: ../gradlew"));
    assert_eq!(proposed("mkdir tests; touch tests/test_a.py", "tests").await, ": python3 -m pytest | ");
}
