import { useTranslation } from "react-i18next";
import type { Problem } from "~/api/types";

export function ProblemList({ problems, onChoose }: { problems: Problem[]; onChoose: (problem: Problem) => void }) {
  const { t } = useTranslation();
  if (problems.length === 0) return null;
  return (
    <section className="problems scroll" aria-label={t("count.problems", { count: problems.length })}>
      {problems.map((problem) => (
        <button
          key={[problem.line, problem.column, problem.message].join()}
          type="button"
          className="nav-item row"
          data-tone={problem.severity === "error" ? "bad" : "warn"}
          onClick={() => onChoose(problem)}
        >
          <code className="toned">{t("editor.line", { line: problem.line })}</code>
          <span className="prose">{problem.message}</span>
        </button>
      ))}
    </section>
  );
}
