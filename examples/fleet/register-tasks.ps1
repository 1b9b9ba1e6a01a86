# Run once as an administrator. Both tasks then run for each user who logs in, and start again every 15 minutes.
param([string]$Program = "$env:ProgramFiles\warlog-mcp-proxy\warlog-mcp-proxy.exe")
$ErrorActionPreference = 'Stop'

function Register-Task([string]$Name, [string]$Arguments) {
  $trigger = New-ScheduledTaskTrigger -AtLogOn
  $trigger.Repetition = (New-ScheduledTaskTrigger -Once -At (Get-Date) -RepetitionInterval '00:15:00').Repetition
  # A headless console shows no window. S-1-5-32-545 is the group Users.
  $action = New-ScheduledTaskAction -Execute 'conhost.exe' -Argument "--headless `"$Program`" $Arguments"
  $principal = New-ScheduledTaskPrincipal -GroupId 'S-1-5-32-545'
  $settings = New-ScheduledTaskSettingsSet -AllowStartIfOnBatteries -DontStopIfGoingOnBatteries -ExecutionTimeLimit 0
  Register-ScheduledTask "warlog-$Name" -Action $action -Trigger $trigger -Principal $principal -Settings $settings -Force
}

Register-Task 'ship' 'ship --follow'
Register-Task 'sync' 'sync'
