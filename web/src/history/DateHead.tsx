import { businessDate } from "~/ui/time";

/** Heads a row of cells with the day of each, and the month wherever it changes. */
export function DateHead({ dates }: { dates: string[] }) {
  return (
    <span className="cells date-head">
      {dates.map((date, i) => (
        <span key={i} title={businessDate(date)}>
          <span>
            {date.slice(0, 7) !== dates[i - 1]?.slice(0, 7) &&
              date.slice(0, 7) === (dates[i + 1] ?? date).slice(0, 7) &&
              date.slice(0, 7)}
          </span>
          {Number(date.slice(8, 10))}
        </span>
      ))}
    </span>
  );
}
