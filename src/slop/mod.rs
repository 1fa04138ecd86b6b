//! The slop check: what a change must not bring in, judged from its diff alone.
//!
//! Everything here is pure. Only what a change adds or loses counts, so old debt blocks nobody, and
//! a finding never quotes a secret.

use std::collections::BTreeSet;

use crate::model::SlopRule;
use crate::model::view::review::Finding;

/// How many findings a seat is told at once.
pub const FINDINGS_TOLD: usize = 40;

pub fn rules_of(findings: &[Finding]) -> Vec<SlopRule> {
    findings.iter().map(|finding| finding.rule).collect::<BTreeSet<_>>().into_iter().collect()
}

/// A line for each finding, then each way to mend them once.
pub fn report(findings: &[Finding], limit: Option<usize>) -> String {
    let shown = &findings[..findings.len().min(limit.unwrap_or(usize::MAX))];
    let mut lines: Vec<_> = shown.iter().map(|finding| finding.to_string().replace('\n', " ")).collect();
    if findings.len() > shown.len() {
        lines.push(format!("… and {} more", findings.len() - shown.len()));
    }
    lines.push("\nTo mend:".to_owned());
    let ways: BTreeSet<_> = findings.iter().map(|finding| (finding.rule, &finding.mend)).collect();
    lines.extend(ways.into_iter().map(|(rule, mend)| format!("  {rule}: {mend}")));
    lines.join("\n")
}
