import cronstrue from "cronstrue";
import "cronstrue/locales/zh_CN";
import { useTranslation } from "react-i18next";

/** Says a rule in words, or nothing where it cannot. The server's list of firings is the authority. */
export function useRuleWords() {
  const { t, i18n } = useTranslation();
  return ({ cron, every }: { cron?: string; every?: string }) => {
    if (!cron) return every ? t("schedule.every", { every }) : "";
    const isUnix = cron.trim().split(/\s+/).length <= 5; // in Quartz, Sunday is 1
    try {
      return cronstrue.toString(cron, {
        locale: i18n.language.replace("-", "_"),
        use24HourTimeFormat: true,
        verbose: true,
        dayOfWeekStartIndexZero: isUnix,
      });
    } catch {
      return "";
    }
  };
}
