package snowgun;

import java.util.ArrayList;
import java.util.List;

/** A datagram that awaits its reply. */
final class Flight {
  interface Reader {
    void onReply(Flight flight, List<Wire.Answer> answers, long now);
  }

  final Server server;
  final List<Wire.Question> questions = new ArrayList<>();
  final int headSize;
  final long wanted; // by all its takes
  final long sentAt;
  final Schedule.Task sender; // it is run if no reply can come any more
  final Reader reader;
  long lateAt;
  Key key;

  Flight(Server server, List<Wire.Question> head, List<Wire.Question> rest, Schedule.Task sender,
      Reader reader) {
    this.server = server;
    this.sender = sender;
    this.reader = reader;
    questions.addAll(head);
    questions.addAll(rest);
    headSize = head.size();
    long sum = 0;
    for (Wire.Question each : rest) {
      sum += each.wanted();
    }
    wanted = sum;
    sentAt = Clock.now();
  }

  /** The grants in its reply, without any that is not what was asked for. */
  List<Run> runsIn(List<Wire.Answer> answers) {
    List<Run> runs = new ArrayList<>();
    for (int at = headSize; at < answers.size(); at++) {
      Wire.Answer got = answers.get(at);
      Run run = new Run(got.value(), got.granted(), got.step());
      if (got.isOk() && run.count() > 0 && run.count() <= questions.get(at).wanted()
          && run.step() > 0 && Long.compareUnsigned(run.get(run.count() - 1), run.first()) >= 0) {
        runs.add(run);
      }
    }
    return runs;
  }
}
