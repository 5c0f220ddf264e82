import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.util.Date;
import java.util.TimeZone;
import org.quartz.CronExpression;

// Reads lines of "SECONDS EXPRESSION" and prints, for each, Quartz's next
// firings in UTC as seconds since 1970. The argument says how many at most.
public class Firings {
    public static void main(String[] args) throws Exception {
        TimeZone.setDefault(TimeZone.getTimeZone("UTC"));
        BufferedReader in = new BufferedReader(new InputStreamReader(System.in));
        for (String line; (line = in.readLine()) != null; ) {
            String[] parts = line.split(" ", 2);
            CronExpression cron = new CronExpression(parts[1]);
            Date time = new Date(Long.parseLong(parts[0]) * 1000);
            StringBuilder firings = new StringBuilder();
            for (int n = Integer.parseInt(args[0]); n > 0 && (time = cron.getNextValidTimeAfter(time)) != null; n--) {
                firings.append(time.getTime() / 1000).append(' ');
            }
            System.out.println(firings.toString().trim());
        }
    }
}
