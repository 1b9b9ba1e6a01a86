<#
.SYNOPSIS
Installs or upgrades warlog-mcp-proxy on Windows. Needs no administrator.

.PARAMETER Source
The folder or https address that holds SHA256SUMS and this machine's archive.

.PARAMETER Prefix
The folder to install into. By default %LOCALAPPDATA%\Programs\warlog-mcp-proxy.

.PARAMETER AddToPath
Add that folder to your own PATH.
#>
[CmdletBinding()]
param(
    [Parameter(Mandatory = $true, Position = 0)] [string] $Source,
    [string] $Prefix,
    [switch] $AddToPath
)

Set-StrictMode -Version 3
$ErrorActionPreference = 'Stop'
# Windows PowerShell downloads many times slower while it draws a progress bar.
$ProgressPreference = 'SilentlyContinue'
$Name = 'warlog-mcp-proxy'
$Remote = $Source.Contains('://')

function Get-Target {
    # A 32-bit shell finds the machine's processor in the first of these.
    $processor = if ($env:PROCESSOR_ARCHITEW6432) { $env:PROCESSOR_ARCHITEW6432 } else { $env:PROCESSOR_ARCHITECTURE }
    switch ($processor) {
        'AMD64' { 'windows-x64' }
        'ARM64' { 'windows-arm64' }
        default { throw "there is no build for the processor '$processor'; on Linux and macOS, use install.sh" }
    }
}

function Assert-Source {
    if (-not $Remote) {
        if (Test-Path -LiteralPath $Source -PathType Container) { return }
        throw "$Source is not a folder; give the one that holds SHA256SUMS and the archive"
    }
    $address = [uri] $Source
    if ($address.UserInfo) { throw 'the address holds credentials; download the files, and give their folder' }
    if ($address.Scheme -ne 'https' -and -not ($address.Scheme -eq 'http' -and $address.IsLoopback)) {
        throw 'only https keeps the sums from being changed on the way; download the files, and give their folder'
    }
}

# Copies one file of the release to the work folder, so that what is checked is what is unpacked.
function Get-ReleaseFile([string] $File) {
    $copy = Join-Path $work $File
    if ($Remote) {
        $address = "$($Source.TrimEnd('/'))/$File"
        try { Invoke-WebRequest -UseBasicParsing -Uri $address -OutFile $copy }
        catch { throw "cannot download ${address}: $($_.Exception.Message)" }
    } else {
        $original = Join-Path $Source $File
        if (-not (Test-Path -LiteralPath $original -PathType Leaf)) { throw "$Source has no $File" }
        Copy-Item -LiteralPath $original -Destination $copy
    }
    $copy
}

function Get-Archive([string] $Target) {
    $pattern = "^[0-9a-f]{64} [ *]$Name-[0-9][0-9a-z.+-]*-$Target\.zip$"
    $lines = Get-Content -LiteralPath (Get-ReleaseFile 'SHA256SUMS')
    $listed = @($lines | ForEach-Object { $_.TrimEnd() } | Where-Object { $_ -match $pattern } | Sort-Object -Unique)
    if ($listed.Count -eq 0) { throw "SHA256SUMS lists no archive for $Target" }
    if ($listed.Count -gt 1) { throw "SHA256SUMS lists more than one archive for $Target" }
    $file = $listed[0].Substring(66)
    $archive = Get-ReleaseFile $file
    $sum = [Security.Cryptography.SHA256]::Create().ComputeHash([IO.File]::ReadAllBytes($archive))
    if ([BitConverter]::ToString($sum).Replace('-', '') -ne $listed[0].Substring(0, 64)) {
        throw "$file does not match its sum in SHA256SUMS; nothing was installed"
    }
    $archive
}

# Windows lets a running program be renamed, but not replaced or deleted. A later run clears away the old copies.
function Install-Binary([string] $New) {
    $binary = Join-Path $Prefix "$Name.exe"
    $old = "$binary.$([guid]::NewGuid().ToString('N')).old"
    $staged = Join-Path $Prefix "$Name.new.exe"
    Move-Item -LiteralPath $New -Destination $staged -Force
    try {
        $version = try { & $staged --version } catch { $null }
        if (-not $version -or $LASTEXITCODE -ne 0) { throw 'the binary does not run here; nothing was installed' }
        if (Test-Path -LiteralPath $binary) { Move-Item -LiteralPath $binary -Destination $old }
        try { Move-Item -LiteralPath $staged -Destination $binary }
        catch {
            if (Test-Path -LiteralPath $old) { Move-Item -LiteralPath $old -Destination $binary }
            throw
        }
    } finally {
        Remove-Item -LiteralPath $staged -Force -ErrorAction SilentlyContinue
    }
    Get-ChildItem -LiteralPath $Prefix -Filter "$Name.exe.*.old" | Remove-Item -Force -ErrorAction SilentlyContinue
    "Installed $version as $binary"
}

# File by file: the folder may hold other programs' docs and examples.
function Install-Shared([string] $Unpacked) {
    foreach ($file in Get-ChildItem -LiteralPath $Unpacked -Recurse -File -Name) {
        $to = Join-Path $Prefix $file
        $null = [IO.Directory]::CreateDirectory([IO.Path]::GetDirectoryName($to))
        [IO.File]::Copy((Join-Path $Unpacked $file), $to, $true)
    }
}

# Through the registry, since SetEnvironmentVariable would expand each %VARIABLE% in the PATH for good.
function Add-ToPath {
    $key = [Microsoft.Win32.Registry]::CurrentUser.CreateSubKey('Environment')
    $entries = @($key.GetValue('Path', '', 'DoNotExpandEnvironmentNames').Split(';') | Where-Object { $_ })
    if ($entries -notcontains $Prefix) { $key.SetValue('Path', ($entries + $Prefix) -join ';', 'ExpandString') }
    # Removing a variable that is not there tells Explorer to read the environment again.
    [Environment]::SetEnvironmentVariable('WARLOG_INSTALLING', [NullString]::Value, 'User')
    "New terminals have $Prefix on their PATH."
}

$work = Join-Path ([IO.Path]::GetTempPath()) "$Name-$([guid]::NewGuid().ToString('N'))"
try {
    Assert-Source
    $target = Get-Target
    if (-not $Prefix) { $Prefix = Join-Path $env:LOCALAPPDATA "Programs\$Name" }
    $Prefix = $ExecutionContext.SessionState.Path.GetUnresolvedProviderPathFromPSPath($Prefix)
    $null = [IO.Directory]::CreateDirectory($work)
    $unpacked = Join-Path $work 'unpacked'
    Add-Type -AssemblyName System.IO.Compression.FileSystem
    [IO.Compression.ZipFile]::ExtractToDirectory((Get-Archive $target), $unpacked)
    $null = [IO.Directory]::CreateDirectory($Prefix)
    Install-Binary (Join-Path $unpacked "$Name.exe")
    Install-Shared $unpacked
    "The manual and example mappings are in $Prefix"
    if ($AddToPath) { Add-ToPath }
    elseif ("$env:PATH".Split(';') -notcontains $Prefix) { "Add $Prefix to your PATH, or run this again with -AddToPath." }
} catch {
    [Console]::Error.WriteLine("install.ps1: $($_.Exception.Message)")
    exit 1
} finally {
    Remove-Item -LiteralPath $work -Recurse -Force -ErrorAction SilentlyContinue
}
