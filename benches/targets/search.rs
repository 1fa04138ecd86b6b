//! Search as you type, beside SQLite's FTS5 ranking the same queries over the same texts.

use serde_json::json;

use crate::Run;
use crate::support::prose::Prose;
use crate::support::{Line, Samples, Target, Unit, timed};

/// As many as the screen asks for.
const HITS: usize = 100;
const KEYSTROKES: usize = 100;

pub fn measure(run: &Run) -> Vec<Line> {
    let rig = run.long_history();
    let socket = rig.connect();
    let search = |query: &str| {
        socket.call(json!({ "Search": { "query": query, "limit": HITS } }))["items"].as_array().unwrap().len()
    };
    let fts = rusqlite::Connection::open(rig.scratch.path("fts.db")).unwrap();
    let (our_build, their_build) = std::thread::scope(|threads| {
        let ours = threads.spawn(|| timed(|| _ = search("first")));
        // Prefix indexes, one merged segment and a cache that holds it all are FTS5 at its best.
        let sql = format!(
            "PRAGMA journal_mode = OFF; PRAGMA cache_size = -1000000; ATTACH '{}' AS trantor;
             CREATE VIRTUAL TABLE main.texts USING fts5(text, prefix = '1 2 3');
             INSERT INTO texts (texts, rank) VALUES ('hashsize', 100000000);
             INSERT INTO texts SELECT text FROM messages UNION ALL SELECT title || ' ' || body FROM cards;
             INSERT INTO texts (texts) VALUES ('optimize'); DETACH trantor",
            rig.home().join("state/trantor.db").display()
        );
        let theirs = timed(|| fts.execute_batch(&sql).unwrap());
        (ours.join().unwrap(), theirs)
    });
    let mut ranked =
        fts.prepare("SELECT text FROM texts WHERE texts MATCH ?1 ORDER BY rank LIMIT ?2").unwrap();

    let mut prose = Prose::new(5);
    let phrases = std::iter::repeat_with(|| prose.words(2));
    let typed = phrases.flat_map(|phrase| (1..=phrase.len()).map(move |length| phrase[..length].to_owned()));
    let [mut ours, mut theirs] = <[Samples; 2]>::default();
    for query in typed.filter(|query| !query.ends_with(' ')).take(KEYSTROKES) {
        let (pattern, mut found) = (format!("{query}*"), [0; 2]);
        ours.push(timed(|| found[0] = search(&query)));
        theirs.push(timed(|| {
            found[1] =
                ranked.query_map((&pattern, HITS as i64), |row| row.get::<_, String>(0)).unwrap().count();
        }));
        assert_eq!(found[0], found[1], "{query}");
    }
    let line = |percent, target| {
        let work = format!("A keystroke over {} messages, p{percent}", run.size(1_000_000));
        Line::new(work, Unit::Seconds, ours.percentile(percent), ("FTS5", theirs.percentile(percent)), target)
    };
    vec![
        line(99, Target::AtMost(1.0)),
        line(50, Target::None),
        Line::new(
            "Building the index from nothing",
            Unit::Seconds,
            our_build,
            ("FTS5", their_build),
            Target::None,
        ),
    ]
}
