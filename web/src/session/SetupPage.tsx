import { useNavigate } from "@tanstack/react-router";
import { useTranslation } from "react-i18next";
import { api } from "~/api/client";
import { CredentialsForm } from "./CredentialsForm";

export function SetupPage() {
  const { t } = useTranslation();
  const navigate = useNavigate();
  return (
    <CredentialsForm
      title={t("session.welcome")}
      action={t("session.createAdministrator")}
      hint={t("session.setupHint")}
      password="new-password"
      onSubmit={async (credentials) => {
        await api.POST("/api/setup", { body: { ...credentials, secret: location.hash.slice(1) } });
        await navigate({ to: "/", replace: true });
      }}
    />
  );
}
