//! How hard SQLite has worked, for tests that pin a cost without a clock.

use rusqlite::ffi;

use super::Store;

#[derive(Debug, Default)]
pub struct Effort {
    /// Instructions of its virtual machine, which grow with the rows read.
    pub steps: i32,
    /// The statements that it had to compile again.
    pub recompiled: Vec<String>,
}

impl Store {
    /// Since this was last asked.
    pub fn effort(&self) -> Effort {
        let (mut effort, mut statement) = (Effort::default(), std::ptr::null_mut());
        // SAFETY: the connection is ours and idle, and it keeps each statement that it lists alive.
        unsafe {
            loop {
                statement = ffi::sqlite3_next_stmt(self.db.handle(), statement);
                if statement.is_null() {
                    return effort;
                }
                effort.steps += ffi::sqlite3_stmt_status(statement, ffi::SQLITE_STMTSTATUS_VM_STEP, 1);
                if ffi::sqlite3_stmt_status(statement, ffi::SQLITE_STMTSTATUS_REPREPARE, 1) > 0 {
                    let sql = std::ffi::CStr::from_ptr(ffi::sqlite3_sql(statement));
                    effort.recompiled.push(sql.to_string_lossy().into_owned());
                }
            }
        }
    }
}
