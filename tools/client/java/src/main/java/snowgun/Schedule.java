package snowgun;

import java.util.TreeSet;

/** The supplies and records that have work ahead, by when it is due. */
final class Schedule {
  abstract static class Task implements Comparable<Task> {
    private long due = Clock.NEVER;
    private long serial;

    /** Does what is due, and returns when more will be. It may also be run early. */
    abstract long run(long now);

    @Override
    public final int compareTo(Task other) {
      return due != other.due ? Long.compare(due, other.due) : Long.compare(serial, other.serial);
    }
  }

  private final TreeSet<Task> tasks = new TreeSet<>();
  private long serials;

  long due() {
    return tasks.isEmpty() ? Clock.NEVER : tasks.first().due;
  }

  /** Has the task run at that time, unless it is due sooner. */
  void runBy(Task task, long due) {
    if (due < task.due) {
      cancel(task);
      task.due = due;
      task.serial = ++serials;
      tasks.add(task);
    }
  }

  void cancel(Task task) {
    tasks.remove(task);
    task.due = Clock.NEVER;
  }

  void run(Task task, long now) {
    cancel(task);
    runBy(task, task.run(now));
  }

  /** Runs a bounded number, so that replies are read before they seem late. */
  void runDue() {
    for (int count = 0; count < 32 && due() <= Clock.now(); count++) {
      run(tasks.first(), Clock.now());
    }
  }
}
