//! Gives freed memory back to the system when work has paused. The GNU allocator would keep it.

use std::time::Duration;

use tokio::sync::watch;

/// Long enough for the search index to have caught up with an ordinary burst.
const PAUSE: Duration = Duration::from_secs(3);

/// Sets no timer until something has changed.
pub async fn return_memory(mut changes: watch::Receiver<u64>) {
    while changes.changed().await.is_ok() {
        tokio::time::sleep(PAUSE).await;
        if changes.has_changed().is_ok_and(|changed| !changed) {
            // SAFETY: it takes no pointers, and frees nothing that is in use.
            unsafe { libc::malloc_trim(0) };
        }
    }
}
