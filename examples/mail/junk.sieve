# Files what Exim or Postfix has tagged. Untagged mail stays in the inbox.
require ["fileinto", "mailbox"];

if header :is "X-Spam-Flag" "YES" {
    fileinto :create "Junk";
    stop;
}
