//! Trackers and forges.
