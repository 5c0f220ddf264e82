description: Needs a sign-off
tasks:
  sign_off:
    approval: Publish the new prices?
